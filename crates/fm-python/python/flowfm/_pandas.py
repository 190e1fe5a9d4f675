"""pandas frames to columns and back. pandas can be installed without pyarrow, so this needs none.

Each dtype travels with its column, in the form that pandas gives it in a Parquet file.
"""

import contextlib
import functools
import json
import warnings
from typing import Any

import numpy as np
import pandas as pd

from flowfm import _columns
from flowfm._columns import Column
from flowfm._native import Dataset

MASKED = (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)
# Such objects may travel as text or not at all, so `fill` takes them from its input.
FRAGILE = ("mixed", "bytes", "datetime", "decimal", "unknown")


def to_dataset(frame: Any) -> Dataset:
    if isinstance(frame.columns, pd.MultiIndex):
        raise ValueError("the columns have several levels; give each column one name")
    columns, entries = [], []
    for label, series in frame.items():
        columns.append((str(label), _column(series.array)))
        entries.append(_entry(label, series))
    return Dataset.from_columns(columns, json.dumps({"columns": entries}), "pandas")


def _is_arrow(dtype: Any) -> bool:
    return isinstance(dtype, pd.ArrowDtype) or getattr(dtype, "storage", None) == "pyarrow"


def _column(array: Any) -> Column:
    dtype = array.dtype
    if _is_arrow(dtype):
        import pyarrow as pa

        return pa.table({"": array.__arrow_array__()}).__arrow_c_stream__()
    if isinstance(dtype, pd.CategoricalDtype):
        return _columns.coded(array.codes, _categories(dtype.categories), bool(dtype.ordered))
    if isinstance(dtype, pd.DatetimeTZDtype):
        zone = _columns.zone_name(dtype.tz)
        return _columns.of_vector(np.asarray(array.tz_convert(None)), zone=zone)
    if isinstance(dtype, pd.PeriodDtype):
        return _columns.of_vector(np.asarray(array.to_timestamp()))
    if isinstance(array, MASKED):
        return _columns.of_vector(array.to_numpy(dtype.numpy_dtype, na_value=0), array.isna())
    values = np.asarray(array)
    if values.dtype != object:
        return _columns.of_vector(values)
    try:
        codes, cells = pd.factorize(values)
    except TypeError:
        return _columns.NESTED, len(values)
    return _columns.coded(codes, _columns.of_distinct(cells.tolist()), None)


def _categories(index: Any) -> Column:
    if index.dtype.kind in "Mm" or isinstance(index.dtype, np.dtype) and index.dtype != object:
        return _column(index.array)
    return _columns.of_distinct(index.tolist()) if len(index) else ("Utf8", [])


def _entry(label: Any, series: Any) -> dict[str, Any]:
    dtype = series.dtype
    entry = {"name": str(label), "field_name": str(label), "numpy_type": str(dtype)}
    notes: dict[str, Any] = {"storage": getattr(dtype, "storage", None)}
    kind = "object"
    if isinstance(dtype, pd.CategoricalDtype):
        kind, entry["numpy_type"] = "categorical", str(series.array.codes.dtype)
        notes |= {"ordered": bool(dtype.ordered), "dtype": str(dtype.categories.dtype)}
    elif isinstance(dtype, pd.DatetimeTZDtype):
        kind, notes["timezone"] = "datetimetz", _columns.zone_name(dtype.tz)
        entry["numpy_type"] = f"datetime64[{dtype.unit}]"
    if isinstance(label, int | np.integer):
        notes["label"] = int(label)
    return entry | {"pandas_type": kind, "metadata": notes}


def to_frame(dataset: Dataset, like: Any = None) -> Any:
    """The frame of `dataset`. If it is `like` with its gaps filled, it gets the same labels."""
    labels, dtypes = _layout(tuple(dataset.names()), dataset.pandas())
    arrays = {}
    table = None
    for position, (wanted, notes) in enumerate(dtypes):
        if dtype := _arrow_dtype(wanted, notes):
            import pyarrow as pa

            table = pa.table(dataset) if table is None else table
            cells = table.column(position)
            is_any = dtype is pd.ArrowDtype
            arrays[position] = (dtype(cells.type) if is_any else dtype).__from_arrow__(cells)
        else:
            arrays[position] = _array(dataset.column(position), wanted, notes)
    frame = pd.DataFrame(arrays, copy=False)
    frame.columns = labels.view()
    return frame if like is None else _like(frame, like)


# Making an index takes pandas longer than a small call takes, so these two are cached.
@functools.lru_cache(16)
def _layout(names: tuple[str, ...], metadata: str | None) -> tuple[Any, list[tuple[str, Any]]]:
    """The labels of the columns, and for each its dtype and the notes on that."""
    listed = json.loads(metadata or "{}").get("columns", [])
    by_name = {entry.get("field_name"): entry for entry in listed}
    entries = [by_name.get(name, {}) for name in names]
    dtypes = [(entry.get("numpy_type", ""), entry.get("metadata") or {}) for entry in entries]
    labels = [notes.get("label", name) for name, (_, notes) in zip(names, dtypes, strict=True)]
    return pd.Index(labels), dtypes


@functools.lru_cache(256)
def _categorical(cells: Column, dtype: str, is_ordered: bool) -> Any:
    name, contents, *rest = cells
    contents = list(contents) if isinstance(contents, tuple) else contents
    return pd.CategoricalDtype(_index(_array((name, contents, *rest), "", {}), dtype), is_ordered)


def _arrow_dtype(wanted: str, notes: dict[str, Any]) -> Any:
    """The dtype, if pyarrow held the column and is installed here too."""
    if not (wanted.endswith("[pyarrow]") or notes.get("storage") == "pyarrow"):
        return None
    try:
        import pyarrow  # noqa: F401
    except ImportError:
        return None
    if wanted in ("str", "string"):
        return pd.StringDtype("pyarrow", *([np.nan] if wanted == "str" else []))
    return pd.ArrowDtype


def _array(column: Column, wanted: str, notes: dict[str, Any]) -> Any:
    if _columns.is_coded(column) and column[2] is not None:
        name, contents, *_ = column[1]
        cells = (
            (name, tuple(contents)) if isinstance(contents, list) else (name, bytes(contents), None)
        )
        dtype = _categorical(cells, notes.get("dtype", ""), column[2])
        return pd.Categorical.from_codes(_columns.to_codes(column), dtype=dtype, validate=False)
    values, missing = _columns.to_vector(column)
    kind = values.dtype.kind
    if zone := _columns.zone_of(column):
        array = pd.array(values).tz_localize("UTC").tz_convert(zone)
        return _objects(array.to_pydatetime()) if wanted == "object" else array
    if (
        wanted == "object"
        or wanted == "str"
        and not isinstance(pd.api.types.pandas_dtype("str"), pd.StringDtype)
    ):
        return _objects(values if missing is None else np.where(missing, None, values))  # type: ignore[call-overload]
    if wanted == "string":
        return pd.array(values, pd.StringDtype("python" if notes.get("storage") else None))
    if kind == "f" and wanted.startswith("Float"):
        return pd.arrays.FloatingArray(values, np.isnan(values))
    if missing is not None or kind in "iub" and wanted.startswith(("Int", "UInt", "boolean")):
        missing = np.zeros(len(values), bool) if missing is None else missing
        return (pd.arrays.BooleanArray if kind == "b" else pd.arrays.IntegerArray)(values, missing)
    if wanted.startswith("period") and kind == "M":
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            return pd.array(values).to_period(wanted[len("period[") : -1])
    if wanted.startswith("Sparse"):
        return pd.arrays.SparseArray(values, dtype=wanted if kind != "f" else None)
    return values.astype("M8[s]") if values.dtype == "M8[D]" else values


def _objects(values: Any) -> Any:
    """A series, because a frame would take an array of objects for text or dates."""
    return pd.Series(values.astype(object, copy=False), dtype=object, copy=False)


def _index(cells: Any, dtype: str) -> Any:
    """Categories with their own `dtype` again. Intervals have travelled as text."""
    with contextlib.suppress(TypeError, ValueError):
        if dtype.startswith("interval"):
            ends = [tuple(map(float, text[1:-1].split(", "))) for text in cells]
            closed = pd.api.types.pandas_dtype(dtype).closed
            return pd.IntervalIndex.from_tuples(ends, closed).astype(dtype)
        return pd.Index(cells, dtype=dtype or None)
    return pd.Index(cells)


def _like(frame: Any, like: Any) -> Any:
    rows = np.arange(len(frame)) % len(like)
    frame.index = like.index if len(frame) == len(like) else like.index[rows]
    for position, (_, own) in enumerate(like.items()):
        if own.dtype == object and pd.api.types.infer_dtype(own).startswith(FRAGILE):
            own, new = own.to_numpy()[rows], frame.iloc[:, position].to_numpy()
            cells = np.where(pd.isna(own) & pd.notna(new), new, own)
            frame.isetitem(position, pd.Series(cells, frame.index, object))
    if frame.shape[1] == like.shape[1]:
        frame.columns = like.columns
    return frame
