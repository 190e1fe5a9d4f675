"""Files that other programs write are read, and those programs read ours."""

import datetime
import json

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import flowfm
from conftest import TINY, fm

WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "parquet": lambda frame, path: (
        frame.iloc[np.arange(500)].set_axis(np.arange(500) ** 2).to_parquet(path)
    ),
    "zstd.parquet": lambda frame, path: pl.DataFrame(frame).write_parquet(path, row_group_size=64),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "jsonl": lambda frame, path: frame.to_json(
        path, orient="records", lines=True, date_format="iso"
    ),
    "npz": lambda frame, path: np.savez_compressed(
        path,
        **{name: np.array(list(own)) if name == "size" else own for name, own in frame.items()},
    ),
}
READERS = {
    "csv.gz": lambda path: pd.read_csv(path, parse_dates=["seen"]),
    "parquet": pd.read_parquet,
    "xlsx": pd.read_excel,
    "jsonl": lambda path: pd.read_json(path, lines=True, convert_dates=["seen"]),
    "npz": lambda path: pd.DataFrame(dict(np.load(path))),
}


@pytest.fixture(scope="module")
def model(plain):
    return flowfm.fit(plain, **TINY)


@pytest.mark.parametrize("ending", WRITERS)
def test_every_format_gives_the_model_of_the_frame(plain, model, tmp_path, ending):
    path = tmp_path / f"data.{ending}"
    WRITERS[ending](plain, path)
    own = flowfm.fit(path, **TINY)
    assert own.info["columns"] == model.info["columns"]
    samples = own.sample(50, frame="pandas").astype({"seen": plain["seen"].dtype})
    pd.testing.assert_frame_equal(samples, model.sample(50))


@pytest.mark.parametrize("ending", READERS)
def test_other_programs_read_samples_and_fills(plain, model, tmp_path, ending):
    path = tmp_path / f"new.{ending}"
    model.sample(300, out=path)
    pd.testing.assert_frame_equal(READERS[ending](path), model.sample(300), check_dtype=False)
    plain.assign(note="007x").to_csv(tmp_path / "data.csv", index=False)
    model.fill(tmp_path / "data.csv", out=path, force=True)
    expected = model.fill(plain).assign(note="007x")
    pd.testing.assert_frame_equal(READERS[ending](path), expected, check_dtype=False)


def test_parquet_types_come_back_through_the_command(typed, tmp_path):
    typed.drop(columns=["band", "month"]).to_parquet(tmp_path / "data.parquet")
    expected = pd.read_parquet(tmp_path / "data.parquet")
    for command in (
        "train data.parquet --steps 20 --hidden 16 --out run",
        "sample run -n 140000 --nfe 1 --out new.parquet",
        "fill run data.parquet --out whole.parquet",
    ):
        fm(*command.split(), cwd=tmp_path, check=True)
    for name in ("new", "whole"):
        found = pd.read_parquet(tmp_path / f"{name}.parquet")
        assert list(found.dtypes.items()) == list(expected.dtypes.items())
    pd.testing.assert_series_equal(found["grade"], expected["grade"])


def test_a_workbook_may_have_a_title_and_other_sheets(plain, model, tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        plain.to_excel(book, sheet_name="Sales", index=False, startrow=3, startcol=2)
        book.sheets["Sales"]["A1"] = "Sales in 2024"
        book.sheets["Sales"]["A2"] = datetime.date(2024, 12, 31)
        pd.DataFrame({"note": ["none"]}).to_excel(book, sheet_name="Notes")
    with pytest.raises(ValueError, match="several worksheets: 'Sales','Notes'"):
        flowfm.fit(path, **TINY)
    pd.testing.assert_frame_equal(
        flowfm.fit(path, sheet="sales", **TINY).sample(9), model.sample(9)
    )


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_formulas_without_results_are_refused(plain, tmp_path, engine):
    plain.assign(double="=2*B2").to_excel(tmp_path / "book.xlsx", index=False, engine=engine)
    with pytest.raises(ValueError, match="formula in G2 was saved without its result"):
        flowfm.fit(tmp_path / "book.xlsx", **TINY)


def test_text_stays_text_in_a_workbook(plain, tmp_path):
    frame = plain.assign(**{"=A1": ["=1+1", "007"] * 250})
    flowfm.fit(frame, **TINY).sample(50, out=tmp_path / "new.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "new.xlsx").active["G"]
    assert {(cell.value, cell.data_type) for cell in cells} == {
        ("=A1", "s"),
        ("=1+1", "s"),
        ("007", "s"),
    }


def test_merged_cells_count_for_each_row_and_notes_below_the_table_do_not(plain, tmp_path):
    frame = plain.sort_values("size").rename(columns={"size": "# Size"})
    frame.set_index(["# Size", "price"]).to_excel(tmp_path / "book.xlsx", engine="openpyxl")
    book = openpyxl.load_workbook(tmp_path / "book.xlsx")
    assert book.active.merged_cells.ranges
    book.active["A504"] = "Source: our shop"
    book.save(tmp_path / "book.xlsx")
    found = flowfm.fit(tmp_path / "book.xlsx", **TINY).sample(50)
    pd.testing.assert_frame_equal(found, flowfm.fit(frame, **TINY).sample(50))
    book.active["A502"], book.active["B502"] = "Total", 9000
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(ValueError, match="line 502.* holds totals"):
        flowfm.fit(tmp_path / "book.xlsx", **TINY)


@pytest.mark.parametrize("ending", ["jsonl", "xlsx"])
def test_fill_keeps_the_type_of_each_cell_in_a_mixed_column(plain, model, tmp_path, ending):
    extra = [1, "1", 2.5, True] + (
        [datetime.datetime(2024, 1, 2)] if ending == "xlsx" else [[2**60]]
    )
    WRITERS[ending](plain.head(5).assign(extra=extra), tmp_path / f"data.{ending}")
    model.fill(tmp_path / f"data.{ending}", out=tmp_path / f"whole.{ending}")
    if ending == "xlsx":
        found = [
            cell.value for cell in openpyxl.load_workbook(tmp_path / "whole.xlsx").active["G"]
        ][1:]
    else:
        found = [
            json.loads(line)["extra"]
            for line in (tmp_path / "whole.jsonl").read_text().splitlines()
        ]
    assert repr(found) == repr(extra)


def test_uuids_are_keys(plain, tmp_path):
    rng = np.random.default_rng(0)
    keys = pa.array([rng.bytes(16) for _ in range(500)], pa.binary(16))
    pq.write_table(pa.table(plain).append_column("key", keys), tmp_path / "data.parquet")
    model = flowfm.fit(tmp_path / "data.parquet", **TINY)
    new = model.sample(100, frame="pyarrow")["key"]
    assert new.type == keys.type and len({*new.to_pylist()} - {*keys.to_pylist()}) == 100
    assert list(model.sample(100)["key"]) == [key.hex() for key in new.to_pylist()]


@pytest.mark.parametrize(
    ("text", "encoding"), [("£ or µg", None), ("Liège", None), ("Plzeň", "cp1250")]
)
def test_code_pages(plain, tmp_path, text, encoding):
    frame = plain.assign(size=plain["size"].replace("small", text))
    frame.to_csv(tmp_path / "data.csv", index=False, encoding=encoding or "cp1252")
    assert text in set(
        flowfm.fit(tmp_path / "data.csv", encoding=encoding, **TINY).sample(50)["size"]
    )
