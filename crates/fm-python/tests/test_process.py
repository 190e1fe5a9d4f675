"""Threads, signals and other processes."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest

import flowfm
from conftest import TINY


def work(model):
    """Enough for every thread of the kernels."""
    return flowfm.fit("moons", steps=5).sample(3), model.sample(20_000, seed=1)


@pytest.fixture(scope="module")
def model():
    return flowfm.fit("moons", **TINY)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_workers_give_what_their_parent_does(model, method):
    expected = work(model)
    with multiprocessing.get_context(method).Pool(2) as pool:
        np.testing.assert_equal(pool.map_async(work, [model] * 2).get(120), [expected] * 2)


def test_joblib_and_threads_do_too(model):
    expected = [model.sample(5000, seed=seed) for seed in range(4)]
    calls = [joblib.delayed(model.sample)(5000, seed=seed) for seed in range(4)]
    np.testing.assert_equal(joblib.Parallel(2)(calls), expected)
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda seed: model.sample(5000, seed=seed, threads=1), range(4))
        np.testing.assert_equal(list(found), expected)


@pytest.mark.skipif(os.name != "posix", reason="it sends a signal")
def test_ctrl_c_saves_a_checkpoint_that_resumes_to_the_same_model(tmp_path, monkeypatch):
    options = {"steps": 40_000, "hidden": [8], "batch_size": 8, "recipe": "plain"}
    # A job in the background starts with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Another thread sends the signal, so this also needs the GIL to be free.
    has_started = threading.Event()
    monkeypatch.setattr("flowfm._call.Call.on_progress", lambda *_: has_started.set())
    sender = threading.Thread(
        target=lambda: has_started.wait(60) and os.kill(os.getpid(), signal.SIGINT)
    )
    sender.start()
    with pytest.raises(KeyboardInterrupt):
        flowfm.fit("moons", out=tmp_path / "run", **options)
    sender.join()
    assert not flowfm.load(tmp_path / "run").info["finished"]
    resumed = flowfm.fit(None, out=tmp_path / "run", resume=True)
    np.testing.assert_equal(resumed.sample(5), flowfm.fit("moons", **options).sample(5))


def test_progress_shows_only_where_it_is_wanted(capsys):
    flowfm.fit("moons", minutes=0.01)
    assert capsys.readouterr().err == ""
    flowfm.fit("moons", minutes=0.01, progress=True)
    assert "left  step" in capsys.readouterr().err


def test_importing_loads_no_library():
    check = "import sys, flowfm; assert not {'numpy', 'pandas', 'sklearn'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
