import numpy as np
import pandas as pd
import pytest

import flowfm


@pytest.fixture(scope="module")
def orders():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.uniform(1, 90, 600).round(2) for name in ("net", "tax")})
    return frame.assign(
        gross=(frame.net + frame.tax).round(2), city=rng.choice(["Lyon", "Nice"], 600)
    )


@pytest.fixture(scope="module")
def model(orders):
    return flowfm.fit(orders, recipe="quick", rules="net + tax = gross")


def test_samples_obey_rules_and_where(model):
    assert model.info["rules"] == ["net + tax = gross"]
    rows = model.sample(300, where="gross > 150 and city = 'Lyon'")
    assert len(rows) == 300
    assert (rows.gross > 150).all()
    assert (rows.city == "Lyon").all()
    assert np.allclose(rows.net + rows.tax, rows.gross)
    with pytest.raises(ValueError, match="contradicts"):
        model.sample(where="gross > 100 and gross < 50")


def test_odd_cells_are_named(model, orders):
    rows = orders.head(2).assign(city=["Lyon", "Rome"])
    found = model.explain(rows)
    assert found.log_density.tolist() == pytest.approx(model.score(rows))
    assert found.odd_cells.isna().tolist() == [True, False]
    assert found.odd_cells[1] == "city"


def test_verdict_on_own_and_other_samples(model, orders):
    own = model.evaluate(target="gross")
    assert {finding["grade"] for finding in own.verdict.values()} == {"good"}
    assert model.evaluate(samples=orders).verdict["privacy"]["grade"] == "poor"
