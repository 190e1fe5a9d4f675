"""Whatever a user has, as a `Dataset`, and results in the form that the user had."""

import importlib.util
import io
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.lib import format as npy

from flowfm import _columns
from flowfm._native import Dataset
from flowfm._options import Data

LIBRARIES = ("pandas", "polars", "pyarrow", "dict", "records")


def library_of(data: Data) -> str | None:
    """Which of `LIBRARIES` holds `data`, without importing any."""
    for own in type(data).__mro__:
        if (name := own.__module__.partition(".")[0]) in LIBRARIES:
            return name
    if isinstance(data, np.ndarray) and data.dtype.names:
        return "records"
    return "dict" if isinstance(data, Mapping) else None


def to_dataset(data: Data, labels: Data = None) -> Dataset:
    dataset = _unlabelled(data)
    if labels is None:
        return dataset
    return dataset.with_labels(_unlabelled({"label": as_array(labels).ravel()}))


def is_path(data: Data) -> bool:
    return isinstance(data, str | os.PathLike)


def _unlabelled(data: Data) -> Dataset:
    if is_path(data):
        return Dataset.from_path(data)
    library = library_of(data)
    if library in ("pandas", "polars") and type(data).__name__ == "Series":
        data = data.to_frame()
    if library == "pandas" and hasattr(type(data), "columns"):
        from flowfm import _pandas

        return _pandas.to_dataset(data)
    if library == "polars" and hasattr(data, "collect"):
        data = data.collect()
    if hasattr(data, "__arrow_c_stream__"):
        return Dataset.from_stream(data.__arrow_c_stream__(), library)
    if library in ("dict", "records"):
        names = data.dtype.names if library == "records" else data
        return _of_vectors({name: data[name] for name in names}, library)
    if isinstance(data, list | tuple) and data and all(isinstance(row, Mapping) for row in data):
        names = dict.fromkeys(name for row in data for name in row)
        return _of_vectors({name: [row.get(name) for row in data] for name in names}, "dict")
    return _of_array(as_array(data))


def as_array(data: Data) -> Any:
    """An array, a tensor or a list as a NumPy array. The cells of a list keep their types."""
    if hasattr(data, "detach"):
        data = data.detach().cpu()
        return np.asarray(data.float() if str(data.dtype).endswith("bfloat16") else data)
    array = np.asanyarray(data)
    return (
        np.array(data, object) if isinstance(data, Sequence) and array.dtype.kind == "U" else array
    )


def _of_vectors(vectors: Mapping[Any, Any], library: str) -> Dataset:
    arrays = {str(name): as_array(vector) for name, vector in vectors.items()}
    lengths = {array.shape[:1] for array in arrays.values()}
    if len(lengths) > 1 or () in lengths:
        raise ValueError("each column must be a sequence, and all must have one length")
    columns = [(name, _columns.of_vector(array)) for name, array in arrays.items()]
    return Dataset.from_columns(columns, None, library)


def _of_array(array: Any) -> Dataset:
    if array.dtype.kind in "OUT" and array.ndim == 1:
        return _of_lines(array.tolist())
    if array.dtype.kind not in "biuf" or array.ndim == 0:
        raise TypeError(
            "the data must be a data frame, an array of numbers, a dict of columns, "
            f"a list of lines or a path, and this is {_words(array)}"
        )
    if isinstance(array, np.ma.MaskedArray):
        array = np.ma.filled(array.astype(np.result_type(array, np.float32)), np.nan)
    array = np.ascontiguousarray(array)
    header = io.BytesIO()
    npy.write_array_header_1_0(header, npy.header_data_from_array_1_0(array))
    return Dataset.from_bytes("npy", [header.getvalue(), array.reshape(-1).view(np.uint8)])


def _words(array: Any) -> str:
    if array.ndim == 0:
        return f"a {type(array.item()).__name__}"
    return f"an array of the type {array.dtype}"


def _of_lines(lines: list[Any]) -> Dataset:
    for number, line in enumerate(lines, 1):
        if not isinstance(line, str) or "\n" in line or "\r" in line:
            raise ValueError(f"item {number} is not one line of text")
    return Dataset.from_bytes("txt", ["".join(f"{line}\n" for line in lines).encode()])


def check_library(name: str | None) -> None:
    if name is not None and name not in LIBRARIES:
        raise ValueError(f"`frame` is one of {', '.join(LIBRARIES)}, and not {name!r}")


def to_result(dataset: Dataset | None, library: str | None, like: Data = None) -> Any:
    """A table in `library`, or in the first that is installed; an array; or a list of lines."""
    if dataset is None:
        return None
    contents = dataset.to_bytes()
    if contents is not None:
        return (
            _to_array(contents)
            if contents.startswith(b"\x93NUMPY")
            else contents.decode().split("\n")[:-1]
        )
    match library or next(filter(importlib.util.find_spec, LIBRARIES[:3]), "dict"):
        case "pandas":
            from flowfm import _pandas

            is_frame = library_of(like) == "pandas" and hasattr(like, "columns")
            return _pandas.to_frame(dataset, like if is_frame else None)
        case "polars":
            import polars as pl

            return pl.DataFrame(dataset)
        case "pyarrow":
            import pyarrow as pa

            return pa.table(dataset)
        case other:
            names = dataset.names()
            arrays = [_columns.to_array(dataset.column(position)) for position in range(len(names))]
            if other == "dict":
                return dict(zip(names, arrays, strict=True))
            return np.rec.fromarrays(arrays, names=names).view(np.ndarray)  # type: ignore[call-overload]


def _to_array(contents: bytearray) -> Any:
    """The array in the `contents` of an .npy file, without a copy."""
    header = io.BytesIO(contents[:4096])
    npy.read_magic(header)
    shape, _, dtype = npy.read_array_header_1_0(header)
    return np.frombuffer(contents, dtype, offset=header.tell()).reshape(shape)
