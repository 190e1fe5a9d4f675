"""The keywords of the calls. They are the command's options, with `_` in place of `-`."""

import datetime
import json
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np

Path: TypeAlias = str | os.PathLike[str]
#: A pandas or polars frame, an Arrow table, an array, a dict of columns, lines of text, or a path.
Data: TypeAlias = Any
Names: TypeAlias = str | int | Sequence[str | int]
Library: TypeAlias = Literal["pandas", "polars", "pyarrow", "dict", "records"]


class Common(TypedDict, total=False):
    """What every call takes."""

    seed: int | None
    backend: Literal["auto", "flex", "ndarray", "wgpu"]
    threads: int | None
    progress: bool | None


class Spelling(Common, total=False):
    """What a file may leave open."""

    sheet: str
    encoding: str
    header: bool
    decimal: Literal["point", "comma"]
    dates: Literal["day-first", "month-first", "year-first"]
    gaps: str | float | Sequence[str | float]


class Reading(Spelling, total=False):
    """Which columns to read, and as what."""

    columns: Names
    condition: Names
    entity: Names
    types: Mapping[str, str]
    labels: Data
    tokens: Literal["characters", "words"]
    size: int | str


class Recipe(Common, total=False):
    """How to train."""

    recipe: Path
    rules: str | Sequence[str]
    no_rules: bool
    steps: int
    minutes: float
    batch_size: int
    lr: float
    optimizer: str
    model: str
    hidden: Sequence[int]
    geometry: str
    token_source: str
    token_loss: str
    schedule: str
    coupling: str
    pool: int
    bridge: float
    objective: str
    prediction: str
    loss_weight: str
    time_sampler: str


class Method(Common, total=False):
    """How to integrate."""

    solver: str
    grid: str
    nfe: int
    tolerance: float
    schedule: str
    guidance: float
    guidance_interval: tuple[float, float]


class Training(Reading, Recipe, total=False):
    """The options of `fit`."""


class Sampling(Spelling, Method, total=False):
    """The options of `Model.sample`."""

    noise: float
    log_density: bool
    half: bool


class OnRows(Reading, Method, total=False):
    """The options of the calls that take rows with the model's columns."""


ALIASES = {"condition": "conditions", "type": "types", "gap": "gaps", "rule": "rules"}
TEXT_LISTS = {"columns", "conditions", "entity", "gaps", "rules", "solvers", "grids", "changes"}


def spelled(value: object) -> str:
    """A value as a cell of a CSV file would have it."""
    # A pandas period is modelled as its start.
    value = getattr(value, "start_time", value)
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]").item()
    match value:
        case bool() | np.bool_():
            return str(value).lower()
        case datetime.timedelta():
            return spelled(value.total_seconds())
        case float() | np.floating():
            return str(value).removesuffix(".0")
        case _:
            return str(value)


def as_json(options: Mapping[str, Any]) -> str:
    """The options that are not None, in the form that the native calls take."""
    converted = {}
    for name, value in options.items():
        key = ALIASES.get(name, name)
        if value is None:
            continue
        if key in converted:
            raise TypeError(f"'{name}' is given twice, under two names")
        if key in TEXT_LISTS:
            is_one = isinstance(value, str) or not hasattr(value, "__iter__")
            value = [spelled(item) for item in ([value] if is_one else value)]
        elif key == "size":
            value = "x".join(map(str, value)) if isinstance(value, tuple) else str(value)
        elif isinstance(value, float) and not np.isfinite(value):
            raise ValueError(f"{name}: {value} is not a finite number")
        converted[key] = value
    return json.dumps(converted, default=_plain)


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, range):
        return list(value)
    raise TypeError(
        f"an option takes numbers, names such as 'integer', or paths, and not {value!r}"
    )
