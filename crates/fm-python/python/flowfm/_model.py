"""Training a model, and all that a trained one does."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from flowfm import _native
from flowfm._call import Call, Output, Target
from flowfm._data import check_library, is_path, library_of, to_dataset, to_result
from flowfm._native import Dataset, Generator
from flowfm._options import (
    Data,
    Library,
    OnRows,
    Path,
    Reading,
    Recipe,
    Sampling,
    Training,
    spelled,
)
from flowfm._results import Comparison, Evaluation


def _rows(data: Data, call: Call) -> Dataset:
    """Labels in a file stay among the options, so that a run can find them again."""
    is_file = is_path(call.rest.get("labels"))
    return to_dataset(data, None if is_file else call.rest.pop("labels", None))


def _optional(data: Data, call: Call | None = None) -> Dataset | None:
    return None if data is None else _rows(data, call or Call())


def _output(out: Path | None, force: bool, frame: str | None) -> Output:
    check_library(frame)
    if force and out is None or frame and out is not None:
        raise ValueError("`force` is for a file, and `frame` for a result without `out`")
    return Output(out, bool(force), frame is not None)


def _folder(out: Path | None, force: bool) -> tuple[Path, bool] | None:
    """Where a comparison writes its files."""
    path, replace, _ = _output(out, force, None)
    return None if path is None else (path, replace)


def _budgets(nfe: int | Sequence[int] | None) -> Any:
    return None if nfe is None else np.atleast_1d(nfe)


class Model:
    """A trained flow. `flowfm.fit` and `flowfm.load` make one.

    It pickles, and threads can share it. Its calls also take `seed`, `backend`, `threads` and
    `progress`, and the options of the matching command as keywords, such as `solver` and `nfe`.
    """

    #: The network evaluations and derivative passes for each row of the latest call, as measured.
    work: dict[str, float]

    def __init__(self, generator: Generator, training: Dataset | None = None) -> None:
        self._generator = generator
        # For `evaluate`. It is neither saved nor pickled.
        self._training = training
        self.work = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_bytes, (self._generator.to_bytes(Call()),)

    def __repr__(self) -> str:
        data, columns = self._generator.describe()
        title = f"<flowfm.Model of {data}>"
        return f"{title}\n{columns.rstrip()}" if columns else title

    @property
    def info(self) -> dict[str, Any]:
        """The columns and their types, the recipe and the losses, as in `fm info --json`."""
        spec, summary = map(json.loads, self._generator.info())
        return {**spec, **summary}

    def save(self, path: Path, *, force: bool = False) -> None:
        """Write a run folder, which `flowfm.load` and the `fm` command read.

        An existing run is replaced only with `force`.
        """
        self._generator.save(Call(), path, force)

    def sample(
        self,
        n: int | None = None,
        *,
        given: Mapping[Any, Any] | Data = None,
        where: str | None = None,
        start: Data = None,
        frame: Library | None = None,
        out: Path | None = None,
        force: bool = False,
        **options: Unpack[Sampling],
    ) -> Any:
        """Draw new rows, in the form and with the dtypes of the training data.

        The seed is 0 unless you pass another, so repeating a call repeats its rows.

        Args:
            n: How many. The default is one for each row of `given` or `start`, or else 1,000.
            given: Values that all samples have, as `{"city": "Lyon"}`, or a table with some of the
                columns and one row for each sample.
            where: A test that all samples pass, as `"age > 60 and city = 'Lyon'"`.
            start: The points to start from: rows of the model's source, or standard normal noise.
            frame: The library of the result, if not that of the training data.
            out: A file to stream the rows to. The result is then None.
            force: Whether `out` may replace a file.
        """
        output = _output(out, force, frame)
        values = None
        if isinstance(given, Mapping) and not any(map(np.ndim, given.values())):
            values = [(str(name), spelled(value)) for name, value in given.items()] or None
            given = None
        with Call(options) as call:
            keywords = call.options(n=n, given=values, where=where)
            result = self._generator.sample(
                call, keywords, _optional(start), _optional(given), output
            )
        return self._result(result, frame or self._generator.library())

    def fill(
        self,
        data: Data,
        *,
        draws: int | None = None,
        average: bool = False,
        quantiles: Sequence[float] | None = None,
        probabilities: bool = False,
        frame: Library | None = None,
        out: Path | None = None,
        force: bool = False,
        **options: Unpack[OnRows],
    ) -> Any:
        """A copy of `data` with its missing values drawn, given the other cells of their rows.

        Other cells, other columns and a pandas index stay as they are.

        Args:
            draws: Repeat the rows this many times, numbered in a column `draw`.
            average: Give the mean or the commonest value of the draws, which are 20 by default.
            quantiles: Repeat the rows for each of these quantiles of the draws, which are 200 by
                default. A column `quantile` names it.
            probabilities: Add a column such as `species=Gentoo` for each value of a missing
                category, with its probability.
            frame, out, force: As for `sample`.
        """
        output = _output(out, force, frame)
        with Call(options) as call:
            rows = _rows(data, call)
            keywords = call.options(
                draws=draws,
                average=average,
                quantiles=None if quantiles is None else [float(share) for share in quantiles],
                probabilities=probabilities,
            )
            result = self._generator.fill(call, keywords, rows, output)
        return self._result(result, frame or library_of(data), data)

    def score(
        self,
        data: Data,
        *,
        probes: int | None = None,
        out: Path | None = None,
        force: bool = False,
        **options: Unpack[OnRows],
    ) -> Any:
        """The log-density of each row of `data`, as a NumPy vector. The lowest are outliers.

        For a table with categories, dates, gaps or repeated values, it is the sum of each cell's
        log-probability given the rest of its row.

        Args:
            probes: Estimate the divergence with this many random probes; 0 is exact.
            out, force: As for `sample`.
        """
        output = _output(out, force, None)
        with Call(options) as call:
            rows = _rows(data, call)
            result = self._generator.score(call, call.options(probes=probes), rows, output)
        scores = self._result(result, "dict")
        return None if scores is None else scores["log_density"]

    def explain(
        self,
        data: Data,
        *,
        frame: Library | None = None,
        out: Path | None = None,
        force: bool = False,
        **options: Unpack[OnRows],
    ) -> Any:
        """A table with the `log_density` of each row, and the names of its `odd_cells`.

        `frame`, `out` and `force` are as for `sample`.
        """
        output = _output(out, force, frame)
        with Call(options) as call:
            rows = _rows(data, call)
            result = self._generator.score(call, call.options(explain=True), rows, output)
        return self._result(result, frame or library_of(data))

    def _result(
        self, result: tuple[Dataset | None, str], library: str | None, like: Data = None
    ) -> Any:
        self.work = json.loads(result[1])
        return to_result(result[0], library, like)

    def evaluate(
        self,
        data: Data = None,
        *,
        target: str | None = None,
        samples: Data = None,
        **options: Unpack[OnRows],
    ) -> Evaluation:
        """Judge samples against real rows: those held out in training, or else fresh `data`.

        A model that was loaded or unpickled no longer has a training frame, so pass that as `data`.

        Args:
            target: A column to predict, after learning from samples and from real rows.
            samples: Rows from another tool, to judge in place of the model's own.
        """
        with Call(options) as call:
            fresh = _optional(data, call)
            keywords = call.options(target=target)
            found = _native.evaluate(
                call, keywords, self._generator, self._training, fresh, _optional(samples)
            )
        return Evaluation(*found)

    def compare_solvers(
        self,
        data: Data = None,
        *,
        solvers: Sequence[str] | None = None,
        grids: Sequence[str] | None = None,
        nfe: int | Sequence[int] | None = None,
        out: Path | None = None,
        force: bool = False,
        **options: Unpack[Reading],
    ) -> Comparison:
        """Compare `solvers` on `grids`, at each budget in `nfe`. `data` is as for `evaluate`.

        With `out`, the table and the plot are also written to that folder.
        """
        folder = _folder(out, force)
        with Call(options) as call:
            fresh = _optional(data, call)
            keywords = call.options(solvers=solvers, grids=grids, nfe=_budgets(nfe))
            found = _native.compare_solvers(
                call, keywords, self._generator, self._training, fresh, folder
            )
        return Comparison(*found)

    def reflow(
        self,
        *,
        distill: bool = False,
        out: Path | None = None,
        resume: bool = False,
        force: bool = False,
        **options: Unpack[Recipe],
    ) -> "Model":
        """Train a second model with straighter paths, which samples in a few steps.

        With `distill`, it learns just one step. The other arguments are as for `flowfm.fit`.
        """
        with Call(options) as call:
            keywords = call.options(distill=distill)
            generator = _native.reflow(call, keywords, self._generator, Target(out, resume, force))
        return Model(generator, self._training)


def fit(
    data: Data,
    *,
    source: Data = None,
    out: Path | None = None,
    resume: bool = False,
    force: bool = False,
    **options: Unpack[Training],
) -> Model:
    """Train a model. The options are those of `fm train`, as keywords.

    >>> model = flowfm.fit(frame, recipe="quick", types={"zip": "category"})

    Args:
        data: A pandas or polars frame, an Arrow table, a dict of columns, an array or a tensor with
            one item for each index of its first axis, a list of lines of text, or a path.
        source: Data to start the flow at, in place of noise.
        out: A run folder to keep checkpoints in. Ctrl-C then saves one.
        resume: Go on with the run in `out`. `data` may be None if it was a file.
        force: Replace a run that is in `out`.
    """
    if data is None and not resume:
        raise TypeError("fit needs data, and got None")
    # A run finds its files again, but not labels that are only in memory.
    labels = options.get("labels")
    is_on_disk = is_path(data) and (labels is None or is_path(labels))
    with Call(options) as call:
        rows = _optional(data, call)
        generator = _native.fit(
            call, call.options(), rows, _optional(source), Target(out, resume, force)
        )
    return Model(generator, None if is_on_disk else rows)


def load(path: Path) -> Model:
    """Read a run folder that `Model.save` or the `fm` command wrote."""
    return Model(Generator.load(Call(), path))


def _from_bytes(contents: bytes) -> Model:
    return Model(Generator.from_bytes(Call(), contents))


def compare_training(
    data: Data,
    *,
    changes: Sequence[str] | None = None,
    seeds: int | None = None,
    nfe: int | Sequence[int] | None = None,
    source: Data = None,
    out: Path | None = None,
    force: bool = False,
    **options: Unpack[Training],
) -> Comparison:
    """Train on `data` with each of `changes`, such as `"schedule=trig"`, over several `seeds`.

    The models are judged at each budget in `nfe`. The recipe is `quick` unless you name another.
    With `out`, the table and the plot are also written to that folder.
    """
    folder = _folder(out, force)
    with Call(options) as call:
        rows = _rows(data, call)
        keywords = call.options(changes=changes, seeds=seeds, nfe=_budgets(nfe))
        found = _native.compare_training(call, keywords, rows, _optional(source), folder)
    return Comparison(*found)


def adapters() -> list[dict[str, Any]]:
    """The GPUs that `backend="wgpu"` can use."""
    return list(json.loads(_native.adapters(Call())))
