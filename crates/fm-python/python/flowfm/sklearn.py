"""Estimators for scikit-learn: `FlowImputer` and `FlowDensity`."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, DensityMixin, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from flowfm._data import library_of
from flowfm._model import Model, fit

try:
    from sklearn.utils.validation import validate_data
except ImportError as error:
    raise ImportError("flowfm.sklearn needs scikit-learn 1.6 or later") from error

__all__ = ["FlowDensity", "FlowImputer"]


def _seed(random_state: Any) -> int:
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))


class _Flow(BaseEstimator):
    recipe: str | None
    steps: int | None
    minutes: float | None
    options: Mapping[str, Any] | None
    random_state: Any

    def _fit(self, data: Any, **more: Any) -> Self:
        self.seed_ = _seed(self.random_state)
        own = {"recipe": self.recipe, "steps": self.steps, "minutes": self.minutes}
        self.model_: Model = fit(
            data, **{**more, **own, "seed": self.seed_, **(self.options or {})}
        )
        return self


class FlowImputer(OneToOneFeatureMixin, TransformerMixin, _Flow):
    """Fills missing values with what a flow expects, given the other cells of their row.

    A data frame may also hold categories and dates, and then comes back as a frame. A column that
    was always empty in `fit`, and a column of names or free text, keeps its missing values.

    Parameters
    ----------
    draws : int, default=20
        Each value is the mean of this many draws, or their commonest category. One draw keeps the
        spread of the data, and more give the better guess.
    recipe, steps, minutes : default=None
        As for `flowfm.fit`.
    options : dict, default=None
        More keywords for `flowfm.fit`.
    random_state : int, RandomState or None, default=0
        The seed of training and of the draws.

    Attributes
    ----------
    model_ : flowfm.Model
    """

    def __init__(
        self,
        *,
        draws: int = 20,
        recipe: str | None = None,
        steps: int | None = None,
        minutes: float | None = None,
        options: Mapping[str, Any] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.draws = draws
        self.recipe = recipe
        self.steps = steps
        self.minutes = minutes
        self.options = options
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _checked(self, X: Any, reset: bool) -> Any:
        if reset:
            self._is_mixed = _has_other_than_numbers(X)
        if self._is_mixed:
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(
            self,
            X,
            reset=reset,
            dtype=[np.float64, np.float32],
            ensure_all_finite="allow-nan",
            ensure_min_samples=2 if reset else 1,
        )

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the distribution of the rows of `X`, which may have missing values."""
        X = self._checked(X, reset=True)
        if self._is_mixed:
            return self._fit(X)
        # A feature is an amount, even if it looks like a key or a date.
        columns = _named(X)
        return self._fit(columns, types=dict.fromkeys(columns, "number"), entity="none")

    def transform(self, X: Any) -> Any:
        """A copy of `X` with its missing values filled in."""
        check_is_fitted(self, "model_")
        X = self._checked(X, reset=False)
        data = X if self._is_mixed else _named(X)
        filled = self.model_.fill(data, draws=self.draws, average=True, seed=self.seed_)
        return filled if self._is_mixed else np.stack(list(filled.values()), 1).astype(X.dtype)


def _has_other_than_numbers(X: Any) -> bool:
    match library_of(X):
        case "pandas" if X.ndim == 2:
            return any(dtype.kind not in "biuf" for dtype in X.dtypes)
        case "polars" if hasattr(X, "dtypes"):
            return not all(dtype.is_numeric() for dtype in X.dtypes)
        case _:
            return False


def _named(X: Any) -> dict[str, Any]:
    return {f"x{index}": column for index, column in enumerate(X.T)}


class FlowDensity(DensityMixin, _Flow):
    """Estimates the density of continuous features with a flow, and samples from it.

    Parameters
    ----------
    nfe : int, default=64
        The network evaluations of a score. The steps are fixed, so a row's score does not depend on
        the rows beside it.
    recipe, steps, minutes : default=None
        As for `flowfm.fit`.
    options : dict, default=None
        More keywords for `flowfm.fit`.
    random_state : int, RandomState or None, default=0
        The seed of training.

    Attributes
    ----------
    model_ : flowfm.Model
    """

    def __init__(
        self,
        *,
        nfe: int = 64,
        recipe: str | None = None,
        steps: int | None = None,
        minutes: float | None = None,
        options: Mapping[str, Any] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.nfe = nfe
        self.recipe = recipe
        self.steps = steps
        self.minutes = minutes
        self.options = options
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the distribution of the rows of `X`."""
        return self._fit(validate_data(self, X, dtype=np.float64, ensure_min_samples=2))

    def score_samples(self, X: Any) -> Any:
        """The log-density of each row of `X`."""
        check_is_fitted(self, "model_")
        X = validate_data(self, X, reset=False, dtype=np.float64)
        return self.model_.score(X, nfe=self.nfe)

    def score(self, X: Any, y: Any = None) -> float:
        """The total log-density of the rows of `X`, as `KernelDensity` gives it."""
        return float(self.score_samples(X).sum())

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Any:
        """New rows."""
        check_is_fitted(self, "model_")
        return self.model_.sample(n_samples, seed=_seed(random_state))
