"""Four tasks of the sbibm benchmark (Lueckmann et al., 2021), and `sbi` on them. Prints JSON.

python posteriors.py simulate TASK COUNT OUT.csv      parameters p1, p2, ... and data x1, x2, ...
python posteriors.py npe|fmpe SIMULATIONS.csv FOLDER  trains with sbi's defaults, and judges that
python posteriors.py judge SAMPLES FOLDER             judges the files 1.csv, 2.csv, ... of SAMPLES

FOLDER has each observation as N.csv, and its exact posterior draws as N-reference.csv.gz.
"""

import contextlib
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neural_network import MLPClassifier

DRAWS = 10_000


def simulate(task: str, count: int) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    match task:
        case "two_moons":
            theta = rng.uniform(-1, 1, (count, 2))
            arc = rng.normal(0.1, 0.01, count) * np.exp(1j * np.pi * (rng.random(count) - 0.5))
            turned = (theta[:, 0] + 1j * theta[:, 1]) * np.exp(-0.25j * np.pi)
            x = np.stack([0.25 + arc.real - np.abs(turned.real), arc.imag + turned.imag], 1)
        case "gaussian_mixture":
            theta = rng.uniform(-10, 10, (count, 2))
            x = rng.normal(theta, np.where(rng.random((count, 1)) < 0.5, 1, 0.1))
        case "gaussian_linear":
            theta = np.sqrt(0.1) * rng.standard_normal((count, 10))
            x = theta + np.sqrt(0.1) * rng.standard_normal((count, 10))
        case "slcp":
            theta = rng.uniform(-3, 3, (count, 5))
            first, other = rng.standard_normal((2, count, 4))
            correlation = np.tanh(theta[:, 4:])
            second = correlation * first + np.sqrt(1 - correlation**2) * other
            deviations = np.sqrt(theta[:, None, 2:4] ** 4 + 1e-6)
            points = theta[:, None, :2] + deviations * np.stack([first, second], 2)
            x = points.reshape(count, 8)
        case _:
            sys.exit(f"there is no task {task}")
    named = {f"p{at + 1}": column for at, column in enumerate(theta.T)}
    return pd.DataFrame(named | {f"x{at + 1}": column for at, column in enumerate(x.T)})


def mean_c2st(folder: Path, draw: Callable[[Path], np.ndarray]) -> float:
    """The accuracy of the benchmark's classifier, over all observations; 0.5 is exact."""
    accuracies = []
    for observation in sorted(folder.glob("*.csv")):
        exact = pd.read_csv(folder / f"{observation.stem}-reference.csv.gz").to_numpy()
        both = np.concatenate([exact, draw(observation)])
        both = ((both - exact.mean(0)) / exact.std(0)).astype(np.float32)
        width = 10 * exact.shape[1]
        classifier = MLPClassifier((width, width), max_iter=10_000, random_state=1)
        folds = KFold(5, shuffle=True, random_state=1)
        is_drawn = np.arange(len(both)) >= len(exact)
        accuracies.extend(cross_val_score(classifier, both, is_drawn, cv=folds, n_jobs=-1))
    return float(np.mean(accuracies))


def peer(method: str, simulations: pd.DataFrame, folder: Path) -> dict[str, float]:
    import torch
    from sbi.inference import FMPE, NPE
    from sbi.utils import BoxUniform

    def tensor(frame: pd.DataFrame) -> torch.Tensor:
        return torch.tensor(frame.to_numpy(), dtype=torch.float32)

    torch.manual_seed(0)
    theta, x = (tensor(simulations.filter(regex=f"^{letter}")) for letter in "px")
    # Sampling needs only the prior's bounds.
    prior = BoxUniform(theta.min(0).values, theta.max(0).values)
    started = time.perf_counter()
    inference = {"npe": NPE, "fmpe": FMPE}[method](prior, show_progress_bars=False)
    posterior = inference.build_posterior(inference.append_simulations(theta, x).train())
    seconds = time.perf_counter() - started

    def draw(observation: Path) -> np.ndarray:
        observed = tensor(pd.read_csv(observation))
        return np.asarray(posterior.sample((DRAWS,), x=observed, show_progress_bars=False))

    return {"seconds": seconds, "c2st": mean_c2st(folder, draw)}


def main(job: str, *arguments: str) -> dict[str, float]:
    if job == "simulate":
        simulate(arguments[0], int(arguments[1])).to_csv(arguments[2], index=False)
        return {}
    own, folder = (Path(argument).resolve() for argument in arguments)
    if job == "judge":

        def read(observation: Path) -> np.ndarray:
            return np.asarray(pd.read_csv(own / observation.name).filter(regex="^p"))

        return {"c2st": mean_c2st(folder, read)}
    # sbi prints its progress, and leaves logs in the working folder.
    with contextlib.redirect_stdout(sys.stderr), contextlib.chdir(own.parent):
        return peer(job, pd.read_csv(own), folder)


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
