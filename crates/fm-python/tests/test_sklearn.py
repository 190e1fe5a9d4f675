import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from flowfm.sklearn import FlowDensity, FlowImputer

SMALL = {"steps": 10, "options": {"hidden": [8]}}


@parametrize_with_checks([FlowImputer(draws=2, **SMALL), FlowDensity(nfe=8, **SMALL)])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_the_imputer_nears_the_conditional_mean_in_a_pipeline():
    rng = np.random.default_rng(0)
    whole = rng.multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], 3000)
    is_hidden = rng.random(3000) < 0.2
    features = np.where(is_hidden[:, None] & [False, True], np.nan, whole)
    pipeline = make_pipeline(FlowImputer(recipe="quick"), LinearRegression()).fit(
        features, whole[:, 1]
    )
    error = (pipeline[0].transform(features) - whole)[is_hidden, 1]
    # The mean of 20 exact draws has 0.19 * 1.05, with a standard error of 0.012. Guessing 0 has 1.
    assert np.square(error).mean() < 0.2 + 4 * 0.012


def test_the_imputer_takes_a_frame_of_any_columns(plain):
    frame = plain.assign(size=plain["size"].mask(plain.index % 5 == 0))
    filled = FlowImputer(**SMALL).set_output(transform="pandas").fit_transform(frame)
    assert list(filled.dtypes) == list(plain.dtypes) and not filled.isna().any(axis=None)


def test_the_density_of_a_gaussian_in_a_pipeline():
    rows = np.random.default_rng(0).normal(3, 2, (4000, 5))
    pipeline = make_pipeline(StandardScaler(), FlowDensity(recipe="quick")).fit(rows[:3000])
    exact = -0.5 * (np.log(2 * np.pi) + np.square(pipeline[0].transform(rows[3000:]))).sum(1)
    assert pipeline.score(rows[3000:]) / 1000 == pytest.approx(exact.mean(), abs=0.1)
