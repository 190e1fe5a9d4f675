"""NumPy vectors as the columns that the native module takes and gives.

A column is one of these tuples, in which a type is named as Arrow's Rust library names it:

- `(type, bytes of the values, a byte for each missing value or None)`
- `(type, the text of each value)`
- `(type, the number of cells)`, all of which are missing
- `(column of indices, column of cells, None or whether these categories have an order)`
"""

import datetime
import decimal
import json
import numbers
import re
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from flowfm._options import spelled

Column: TypeAlias = Any
Vector: TypeAlias = NDArray[Any]

KINDS = {"i": "Int", "u": "UInt", "f": "Float"}
UNITS = {"s": "s", "ms": "ms", "us": "µs", "ns": "ns"}
NESTED = "List(Null)"


def of_vector(values: Vector, missing: Vector | None = None, zone: str | None = None) -> Column:
    """`values` as a column. Times with a `zone` are in UTC."""
    if isinstance(values, np.ma.MaskedArray):
        values, missing = values.filled(), np.ma.getmaskarray(values)
    kind = values.dtype.kind
    if values.ndim != 1:
        return NESTED, len(values)
    if kind in "Mm":
        name, values = _of_times(values, zone)
        missing = np.isnat(values)
        values = values.astype(np.int32) if name == "Date32" else values
    elif kind == "b":
        name = "Boolean"
    elif kind in KINDS and values.itemsize <= 8:
        name = f"{KINDS[kind]}{8 * values.itemsize}"
    elif kind in "OUST":
        cells = values.astype(str) if kind == "S" else values
        return of_objects(np.where(missing, None, cells) if missing is not None else cells)  # type: ignore[call-overload]
    else:
        return "Binary", len(values)
    stored = np.ascontiguousarray(values, values.dtype.newbyteorder("=")).view(np.uint8)
    has_missing = missing is not None and missing.any()
    return name, stored, np.ascontiguousarray(missing).view(np.uint8) if has_missing else None


def _of_times(values: Vector, zone: str | None) -> tuple[str, Vector]:
    kind, (unit, _) = values.dtype.kind, np.datetime_data(values.dtype)
    if kind == "M" and unit in ("Y", "M", "W", "D"):
        return "Date32", values.astype("M8[D]")
    unit = unit if unit in UNITS else "s"
    values = values.astype(f"{kind}8[{unit}]", copy=False)
    if kind == "m":
        return f"Duration({UNITS[unit]})", values
    return f"Timestamp({UNITS[unit]}{f', {json.dumps(zone)}' if zone else ''})", values


def of_objects(values: Vector) -> Column:
    """Python objects as a column. None and NaN are missing values."""
    known: dict[Any, int] = {}
    try:
        codes = [
            -1 if cell is None or cell != cell else known.setdefault(cell, len(known))
            for cell in values.tolist()
        ]
    except (TypeError, ValueError):
        return NESTED, len(values)
    return coded(np.array(codes, np.int32), of_distinct(list(known)), None)


def coded(codes: Vector, cells: Column, is_ordered: bool | None) -> Column:
    """A negative code is a missing value."""
    return of_vector(codes, codes < 0), cells, is_ordered


def of_distinct(cells: Sequence[Any]) -> Column:
    """Objects of which none is missing, with the type that they have in common, or else as text."""
    classes = set(map(type, cells))

    def are(*wanted: type) -> bool:
        return all(issubclass(found, wanted) for found in classes)

    if not cells:
        return "Null", 0
    if are(str):
        return "Utf8", cells
    if any(issubclass(found, tuple | list | dict | set | frozenset) for found in classes):
        return NESTED, len(cells)
    if are(bytes):
        return "Binary", len(cells)
    if are(decimal.Decimal) and all(cell.is_finite() for cell in cells):
        scale = min(max(0, *(-cell.as_tuple().exponent for cell in cells)), 18)
        return f"Decimal128(38, {scale})", [format(cell, "f") for cell in cells]
    if are(datetime.timedelta):
        return of_vector(np.array(cells, "m8[us]"))
    if are(numbers.Real, np.bool_) and (values := np.array(cells)).dtype != object:
        return of_vector(values)
    name = "Utf8"
    if are(datetime.datetime) and len(zones := {zone_name(cell.tzinfo) for cell in cells}) == 1:
        name = _of_times(np.array([], "M8[us]"), zones.pop())[0]
    elif classes == {datetime.date}:
        name = "Date32"
    elif are(datetime.time) and all(cell.tzinfo is None for cell in cells):
        name = "Time64(µs)"
    return name, [spelled(cell) for cell in cells]


def zone_name(zone: datetime.tzinfo | None) -> str | None:
    """The name of a time zone of any library, or its fixed offset."""
    if zone is None:
        return None
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    if zone.utcoffset(None) is None:
        # dateutil keeps only the path of its file.
        return str(getattr(zone, "_filename", "UTC")).rpartition("zoneinfo/")[2]
    offset = datetime.time(tzinfo=zone).isoformat()[8:]
    return "UTC" if offset == "+00:00" else offset


def is_coded(column: Column) -> bool:
    return isinstance(column[0], tuple)


def zone_of(column: Column) -> str | None:
    found = not is_coded(column) and re.fullmatch(r'Timestamp\(.*, "(.*)"\)', column[0])
    return found[1] if found else None


def to_vector(column: Column) -> tuple[Vector, Vector | None]:
    """The values of a column, and which are missing if their type cannot show that."""
    if is_coded(column):
        cells, codes = to_vector(column[1])[0], to_codes(column)
        if cells.dtype == object:
            return np.append(cells, np.array([None]))[codes], None
        return _marked(np.append(cells, np.zeros(1, cells.dtype))[codes], codes < 0)
    name, contents = column[:2]
    if isinstance(contents, int):
        return np.full(contents, None), None
    if isinstance(contents, list):
        return _parsed(name, contents), None
    if name == "Date32":
        values = np.frombuffer(contents, np.int32).astype("M8[D]")
    else:
        values = np.frombuffer(contents, _dtype(name))
    return (values, None) if column[2] is None else _marked(values, np.frombuffer(column[2], bool))


def to_codes(column: Column) -> Vector:
    codes, missing = to_vector(column[0])
    return codes if missing is None else np.where(missing, -1, codes)


def _marked(values: Vector, missing: Vector) -> tuple[Vector, Vector | None]:
    if values.dtype.kind not in "fMm":
        return values, missing if missing.any() else None
    values[missing] = np.nan if values.dtype.kind == "f" else "NaT"
    return values, None


def _dtype(name: str) -> str:
    if found := re.match(r"(Timestamp|Duration)\((\w+)", name):
        return f"{'M' if found[1] == 'Timestamp' else 'm'}8[{found[2].replace('µ', 'u')}]"
    return {"Boolean": "bool", "Date64": "M8[ms]"}.get(name, name.lower())


def _parsed(name: str, texts: list[str]) -> Vector:
    cells: Sequence[object] = texts
    if name.startswith("Decimal"):
        cells = [decimal.Decimal(text) for text in texts]
    elif name.startswith("Time"):
        cells = [datetime.time.fromisoformat(text) for text in texts]
    return np.array(cells, object)


def to_array(column: Column) -> Vector:
    """The values of a column. Integers and truth values become floats if some are missing."""
    values, missing = to_vector(column)
    return values if missing is None else np.where(missing, np.nan, values)
