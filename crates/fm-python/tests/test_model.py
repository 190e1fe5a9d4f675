"""The calls do what the commands do."""

import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest

import flowfm
from conftest import TINY, fm


@pytest.fixture(scope="module")
def points():
    return np.random.default_rng(0).normal([1, -2], [2, 0.5], (4000, 2))


@pytest.fixture(scope="module")
def gaussian(points):
    return flowfm.fit(points, recipe="quick")


def test_a_gaussian_gets_its_density(gaussian, points):
    rows = points[:500]
    exact = -np.log(2 * np.pi) - 0.5 * np.square((rows - [1, -2]) / [2, 0.5]).sum(1)
    # The mean difference estimates a KL divergence, which is 0.9 for a standard normal.
    assert abs((exact - gaussian.score(rows)).mean()) < 0.05
    assert gaussian.work["derivative_passes"] > 0


def test_given_values_steer_the_other_columns(plain):
    model = flowfm.fit(plain, recipe="quick")
    large = model.sample(200, given={"size": "large", "paid": True, "seen": plain["seen"][0]})
    assert large["paid"].all() and (large["seen"] == plain["seen"][0]).all()
    assert abs(large["price"].median() - 30) < 1
    rows = model.sample(given=plain[["size"]].head(100))
    assert ((rows["price"] > 20) == (plain["size"].head(100) == "large")).mean() > 0.9


def test_the_command_and_python_share_runs(plain, tmp_path):
    text = plain.to_csv(index=False).encode()
    fm(*"train - --steps 20 --hidden 16,16 --out run".split(), input=text, cwd=tmp_path, check=True)
    own = flowfm.fit(plain, **TINY)
    pd.testing.assert_frame_equal(flowfm.load(tmp_path / "run").sample(9), own.sample(9))
    own.save(tmp_path / "saved")
    printed = fm("sample", tmp_path / "saved", "-n", 9, "--seed", 3, check=True).stdout
    found = pd.read_csv(io.BytesIO(printed), parse_dates=["seen"])
    pd.testing.assert_frame_equal(found, own.sample(9, seed=3))
    info = json.loads(fm("info", tmp_path / "saved", "--json").stdout)
    assert own.info.items() <= info.items()
    assert fm("sample", tmp_path / "absent").returncode == 1


def test_a_copy_is_evaluated_once_it_has_the_data_again(plain, tmp_path):
    model = flowfm.fit(plain, **TINY)
    report = model.evaluate()
    assert "detection_auc" in repr(report) and report._repr_html_().startswith("<iframe")
    copy = pickle.loads(pickle.dumps(model))
    with pytest.raises(ValueError, match="name real rows"):
        copy.evaluate()
    assert copy.evaluate(plain).metrics == report.metrics
    report.save(tmp_path / "report.html")
    with pytest.raises(FileExistsError):
        report.save(tmp_path / "report.html")


def test_reflow_and_studies(points):
    model = flowfm.fit(points[:500], **TINY)
    distilled = model.reflow(distill=True, **TINY)
    assert distilled.sample(5).shape == (5, 2) and distilled.work["nfe"] == 1
    results = model.compare_solvers(solvers=["euler", "heun"], nfe=4).results
    assert [(row["choice"], row["nfe"]) for row in results[:2]] == [("euler", 4), ("heun", 4)]
    study = flowfm.compare_training(points[:500], changes="schedule=trig", seeds=1, nfe=4, **TINY)
    assert study.results[1]["choice"] == "schedule=trig" and study.png.startswith(b"\x89PNG")


def test_a_flow_between_data_sets_carries_the_points_it_is_given(points):
    model = flowfm.fit(points + 50, source=points, coupling="ot", recipe="quick", steps=300)
    assert np.abs(model.sample(start=points[:200]) - points[:200] - 50).mean() < 0.3


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda model: model.sample(colour=1), TypeError, "keyword argument 'colour'"),
        (lambda model: model.sample(0), ValueError, "`n` must be at least 1"),
        (lambda model: model.sample(-1), ValueError, "n: "),
        (lambda model: model.sample(10**12), ValueError, "limit"),
        (lambda model: model.sample(solver="rk9"), ValueError, "solver: "),
        (lambda model: model.sample(tolerance=0.1, grid="cosine"), ValueError, "cannot apply"),
        (lambda model: model.sample(threads=0), ValueError, "threads"),
        (lambda model: model.score(np.zeros((3, 5))), ValueError, "5 values"),
        (lambda model: model.fill(object()), TypeError, "this is a object|data frame"),
        (lambda model: flowfm.fit("absent.csv"), FileNotFoundError, "absent.csv"),
        (lambda model: flowfm.load("absent"), FileNotFoundError, "flowfm.fit"),
        (lambda model: flowfm.fit(pd.DataFrame()), ValueError, "no rows"),
        (lambda model: flowfm.fit({"a": [1, 2], "b": [1]}), ValueError, "one length"),
        (lambda model: flowfm.fit("moons", force=True), ValueError, "`out`"),
        (
            lambda model: pickle.loads(pickle.dumps(model).replace(b"recipe", b"recipo")),
            ValueError,
            ".",
        ),
    ],
)
def test_errors_are_ordinary_exceptions(gaussian, call, kind, words):
    with pytest.raises(kind, match=words):
        call(gaussian)


def test_optimal_transport_finds_the_best_pairs():
    from scipy.optimize import linear_sum_assignment

    source, data = np.random.default_rng(0).normal(size=(2, 200, 2, 3)).astype("float32")
    costs = np.square(data[:, None] - source[None]).sum((2, 3))
    order = flowfm.optimal_transport(source, data)
    assert sorted(order) == list(range(200))
    assert costs[range(200), order].sum() == pytest.approx(
        costs[linear_sum_assignment(costs)].sum(), 1e-4
    )
    with pytest.raises(ValueError, match="one shape"):
        flowfm.optimal_transport(source, data[1:])
