"""Prepare tables for `cargo xtask bench-tables`, and judge filled cells. Prints JSON.

split SEED header|bare TABLE FOLDER   train.csv, test.csv, and hidden.csv: test less 20% of cells
fill FOLDER                           errors of filled.csv and of scikit-learn's IterativeImputer
large FOLDER                          million.csv and categories.csv
"""

from __future__ import annotations

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer


def split(seed: int, has_header: bool, table: Path, folder: Path) -> dict[str, float]:
    remarks = [i for i, line in enumerate(table.read_text().splitlines()) if line.startswith("# ")]
    header = 0 if has_header else None
    rows = pd.read_csv(table, dtype=str, skipinitialspace=True, header=header, skiprows=remarks)
    if not has_header:
        rows.columns = [f"c{i + 1}" for i in rows.columns]
    rng = np.random.default_rng(seed)
    order, cut = rng.permutation(len(rows)), len(rows) * 4 // 5
    train, test = rows.iloc[order[:cut]], rows.iloc[order[cut:]]
    hidden = test.mask(rng.random(test.shape) < 0.2)
    for name, part in {"train": train, "test": test, "hidden": hidden}.items():
        part.to_csv(folder / f"{name}.csv", index=False)
    return {"rows": cut}


def fill(folder: Path) -> dict[str, float]:
    """Root mean square errors over the hidden numbers, in deviations of their columns."""
    train, test, hidden, filled = (
        pd.read_csv(folder / f"{name}.csv", skip_blank_lines=False)
        for name in ("train", "test", "hidden", "filled")
    )
    numeric = [name for name in train.select_dtypes("number") if train[name].std() > 0]
    words = [name for name in train if name not in numeric and train[name].nunique() <= 20]
    if not numeric:
        return {}
    mean, deviation = train[numeric].mean(), train[numeric].std()

    def scaled(rows: pd.DataFrame) -> np.ndarray:
        """The numbers first, then the small categories one-hot, for the imputer to use too."""
        parts = [((rows[numeric] - mean) / deviation).to_numpy()]
        for name in words:
            levels = train[name].dropna().unique()[1:]
            hot = (rows[name].to_numpy(object)[:, None] == levels.astype(object)).astype(float)
            parts.append(np.where(rows[name].isna().to_numpy()[:, None], np.nan, hot))
        return np.hstack(parts)

    peer = IterativeImputer(random_state=0).fit(scaled(train)).transform(scaled(hidden))
    truth = scaled(test)[:, : len(numeric)]
    asked = hidden[numeric].isna().to_numpy() & ~np.isnan(truth)
    guesses = {"fm": scaled(filled), "peer": peer}
    return {
        name: float(np.sqrt(np.mean((guess[:, : len(numeric)] - truth)[asked] ** 2)))
        for name, guess in guesses.items()
    }


def large(folder: Path) -> dict[str, float]:
    rng, count = np.random.default_rng(0), 1_000_000
    base = rng.normal(size=count)
    columns: dict[str, np.ndarray] = {}
    for i in range(10):
        columns[f"number{i}"] = np.exp(0.5 * base + rng.normal(size=count)).round(i % 5 + 1)
        columns[f"count{i}"] = rng.poisson(3 * (i + 1) * np.exp(0.2 * base))
        words = np.array([f"w{k}" for k in range(3 * i + 2)])
        columns[f"word{i}"] = words[(rng.zipf(1.5, count) + (base > 0)) % len(words)]
    pd.DataFrame(columns).to_csv(folder / "million.csv", index=False)

    city = rng.integers(5000, size=100_000)
    price = np.exp(rng.normal(size=5000)[city] + 0.3 * rng.normal(size=len(city))).round(2)
    names = {"city": [f"city {k}" for k in city], "land": [f"land {k % 30}" for k in city]}
    pd.DataFrame({**names, "price": price}).to_csv(folder / "categories.csv", index=False)
    return {}


def main() -> None:
    match sys.argv[1:]:
        case ["split", seed, header, table, folder]:
            print(json.dumps(split(int(seed), header == "header", Path(table), Path(folder))))
        case ["fill", folder]:
            print(json.dumps(fill(Path(folder))))
        case ["large", folder]:
            print(json.dumps(large(Path(folder))))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
