"""Frames come back as they went in."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import flowfm
from conftest import TINY


def test_pandas_samples_have_every_dtype_of_the_data(typed):
    model = flowfm.fit(typed, **TINY)
    for copy in (model, pickle.loads(pickle.dumps(model))):
        samples = copy.sample(300)
        assert list(samples.dtypes.items()) == list(typed.dtypes.items())
    assert set(samples["country"]) == {"NA", "FR", "=1+1"}
    assert set(samples["digits"]) == set(typed["digits"])
    for name in ("uint64", "zoned", "day", "clock", "span", "month", "price"):
        assert typed[name].min() <= samples[name].min() < samples[name].max() <= typed[name].max()


def test_fill_changes_only_missing_cells_and_keeps_the_index_and_other_columns(typed):
    model = flowfm.fit(typed, **TINY)
    frame = typed.iloc[::-2, ::-1].assign(lists=[[1]] * 200, mixed=[1, "a"] * 100)
    before = frame.copy()
    filled = model.fill(frame)
    pd.testing.assert_frame_equal(frame, before)
    assert not filled.isna().any(axis=None)
    for name, own in frame.items():
        pd.testing.assert_series_equal(filled[name][own.notna()], own.dropna())
    twice = model.fill(frame, draws=2)
    assert list(twice["draw"]) == [1] * 200 + [2] * 200
    assert list(twice.index) == 2 * list(frame.index)


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_polars_and_arrow_keep_their_schema(typed, library):
    table = pa.Table.from_pandas(typed.drop(columns=["band", "month"]))
    if library == "polars":
        scale = pl.Enum(["low", "mid", "high"])
        table = pl.DataFrame(table).with_columns(pl.col("grade").cast(pl.String).cast(scale))
    model = flowfm.fit(table, **TINY)
    for result in (model.sample(20), model.fill(table)):
        assert type(result) is type(table)
        assert result.schema == table.schema


def test_every_library_gives_the_same_model(plain):
    expected = flowfm.fit(plain, **TINY).sample(50, frame="dict")
    vectors = {name: np.asarray(own) for name, own in plain.items()}
    for data in (pl.DataFrame(plain), pa.table(plain), vectors, plain.to_records(index=False)):
        np.testing.assert_equal(flowfm.fit(data, **TINY).sample(50, frame="dict"), expected)


def test_a_column_that_is_all_missing_gets_the_type_of_the_model(plain):
    model = flowfm.fit(plain, **TINY)
    filled = model.fill(plain.head(20).assign(size=np.nan, seen=None, count=np.nan))
    assert list(filled.dtypes) == list(plain.dtypes)
    assert set(filled["size"]) == {"small", "large"}


def test_integer_labels_and_declared_gaps_come_back():
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 50, (300, 4)))
    frame.loc[::4, 0] = -999
    model = flowfm.fit(frame, gaps=-999, **TINY)
    samples = model.sample(200)
    assert list(samples.dtypes.items()) == list(frame.dtypes.items())
    assert (samples[0] == -999).any()
    assert model.fill(frame)[0].between(0, 49).all()


def test_private_values_are_in_no_dtype_and_no_saved_model(plain, tmp_path):
    names = [f"Person{index} Secret" for index in range(500)]
    illness = ["flu", "cold"] * 249 + ["flu", "secretitis"]
    ward = pd.Categorical(["east", "west"] * 250, ["east", "secret wing", "west"])
    frame = plain.assign(
        ward=ward, name=pd.Categorical(names), illness=pd.Categorical(illness, ordered=True)
    )
    enum = pl.DataFrame(frame).with_columns(
        pl.col("illness").cast(pl.String).cast(pl.Enum(sorted({*illness})))
    )
    for data in (frame, enum):
        model = flowfm.fit(data, **TINY)
        model.save(tmp_path / "run", force=True)
        model.sample(100, out=tmp_path / "run" / "new.parquet", force=True)
        kept = [pickle.dumps(model), pickle.dumps(model.sample(100))]
        kept += [file.read_bytes() for file in (tmp_path / "run").iterdir()]
        assert not any(b"secret" in contents.lower() for contents in kept)


def test_keys_that_outgrow_their_type_get_a_wider_one(plain):
    model = flowfm.fit(plain.assign(id=np.arange(1, 501, dtype="int16")), **TINY)
    assert model.sample(10)["id"].dtype == "int16"
    keys = model.sample(40_000, nfe=1)["id"]
    assert keys.is_unique and keys.min() > 500


def test_nested_columns_are_refused_by_name_unless_they_are_left_out(plain):
    frame = plain.assign(tags=[["a"]] * 500)
    for data in (frame, pa.table(frame)):
        with pytest.raises(ValueError, match="'tags' is nested"):
            flowfm.fit(data, **TINY)
        assert len(flowfm.fit(data, columns=["size", "price"], **TINY).sample(3)) == 3


def test_arrays_keep_their_shape_and_type():
    array = np.random.default_rng(0).normal(size=(200, 2, 3)).astype("float32")
    model = flowfm.fit(np.asfortranarray(array), labels=["a", "b"] * 100, **TINY)
    samples = model.sample(7, given={"label": "a"})
    assert (samples.shape, samples.dtype, samples.flags.writeable) == ((7, 2, 3), "float32", True)
    array[0, 0, 0] = np.nan
    filled = model.fill(array)
    assert np.isfinite(filled).all()
    np.testing.assert_array_equal(filled[1:], array[1:])


def test_lines_of_text_come_back_as_a_list():
    lines = flowfm.fit(["ab", "ba", "aab"] * 50, steps=5).sample(4)
    assert len(lines) == 4 and set("".join(lines)) <= {"a", "b"}


@pytest.mark.parametrize(
    ("absent", "code"),
    [
        ("pyarrow", "import pandas as pd; data = pd.DataFrame(data).astype({'b': 'category'})"),
        ("pyarrow pandas", "import polars as pl; data = pl.DataFrame(data)"),
        ("pyarrow pandas polars", ""),
    ],
)
def test_no_other_library_is_needed(absent, code):
    script = f"""
import sys
sys.modules.update(dict.fromkeys({absent.split()}))
data = dict(a=[0.5 * (n % 17) for n in range(90)], b=["x", "y", None] * 30)
{code}
import flowfm
model = flowfm.fit(data, entity="none", **{TINY})
assert type(model.sample(5)) is type(model.fill(data)) is type(data)
assert set(model.fill(data)["b"]) == set("xy")
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_codes_keep_their_spelling_and_periods_can_be_given(plain):
    quarters = pd.period_range("2020Q1", periods=10, freq="Q-MAR").repeat(50)
    frame = plain.assign(code=["038.9", "250.00", "250.0", "1.10"] * 125, quarter=quarters)
    samples = flowfm.fit(frame, **TINY).sample(200, given={"quarter": quarters[200]})
    assert set(samples["code"]) == set(frame["code"])
    assert set(samples["quarter"]) == {quarters[200]}
