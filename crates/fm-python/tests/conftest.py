import datetime
import decimal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

# Enough for types and plumbing. Tests of quality train longer.
TINY = {"steps": 20, "hidden": [16, 16]}


def typed_frame(rows=400):
    """A column of each dtype that pandas has."""
    rng = np.random.default_rng(0)
    some = rng.random(rows) < 0.2
    moments = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 3e7, rows), "s")

    def words(*choices):
        return rng.choice(choices, rows)

    return pd.DataFrame(
        {
            "float64": np.where(some, np.nan, rng.normal(size=rows)),
            "float32": rng.normal(size=rows).round(2).astype("float32"),
            "int8": rng.integers(-100, 100, rows).astype("int8"),
            "uint64": rng.integers(0, 1000, rows).astype("uint64") + np.uint64(2**63),
            "nullable": pd.arrays.IntegerArray(rng.integers(0, 90, rows).astype("int32"), some),
            "whole": pd.array(rng.integers(0, 90, rows), "Int64"),
            "masked": pd.arrays.FloatingArray(rng.normal(size=rows), some),
            "bool": rng.random(rows) < 0.5,
            "boolean": pd.arrays.BooleanArray(rng.random(rows) < 0.5, some),
            "country": words("NA", "FR", "=1+1"),
            "object": pd.Series(np.where(some, None, words("é", "b")), dtype=object),
            "string": pd.array(np.where(some, None, words("a", "b")), "string[python]"),
            "digits": words("10115", "75001", "80331"),
            "grade": pd.Categorical(
                words("low", "high", "mid"), ["low", "mid", "high", "top"], True
            ),
            "stars": pd.Categorical(rng.integers(1, 6, rows)),
            "band": pd.cut(rng.random(rows) * 30, [0, 10, 20, 30]),
            "naive": moments.where(~some).as_unit("ns"),
            "zoned": moments[::-1].tz_localize("UTC").tz_convert("Europe/Paris").as_unit("ms"),
            "day": [
                datetime.date(2020, 1, 1) + datetime.timedelta(int(n))
                for n in rng.integers(0, 900, rows)
            ],
            "clock": [datetime.time(n // 60, n % 60) for n in rng.integers(0, 1440, rows)],
            "span": pd.to_timedelta(rng.integers(0, 10**6, rows), "s"),
            "month": pd.DatetimeIndex(rng.permutation(moments)).to_period("M"),
            "price": [decimal.Decimal(int(n)).scaleb(-2) for n in rng.integers(0, 10**5, rows)],
            "arrow": pd.array(rng.integers(0, 500, rows), "int16[pyarrow]"),
        }
    )


@pytest.fixture(scope="session")
def typed():
    return typed_frame()


@pytest.fixture(scope="session")
def plain():
    """Columns that every format can hold."""
    rng = np.random.default_rng(1)
    size = rng.choice(["small", "large"], 500)
    return pd.DataFrame(
        {
            "size": size,
            "price": (np.where(size == "small", 10, 30) + rng.normal(size=500)).round(2),
            "count": rng.integers(0, 50, 500),
            "rest": np.where(rng.random(500) < 0.2, np.nan, rng.normal(size=500).round(3)),
            "paid": rng.random(500) < 0.3,
            "seen": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 1e7, 500), "s"),
        }
    )


def fm(*arguments, **keywords):
    """The command, as the package installs it."""
    command = [sys.executable, "-m", "flowfm", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, **keywords)
