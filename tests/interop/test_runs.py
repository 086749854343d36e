"""What `watch` makes of a run of real saves."""

import json
import math
import os
import time

import cli
import pytest
import torch
from small_models import layers, save, weights

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


def watch(*options, newest_first=False):
    """The exit code, and the last verdict on each save."""
    for minute, name in enumerate(sorted(os.listdir("run"), reverse=newest_first)):
        os.utime(f"run/{name}", (time.time() - 3600 + 60 * minute,) * 2)
    result = cli.run("watch", "run", "--once", "--json", *options)
    reports = map(json.loads, result.stdout.splitlines())
    return result.returncode, {os.path.basename(report["file"]): report["verdict"] for report in reports}


@pytest.mark.parametrize("newest_first", [False, True])
def test_a_blown_up_run_stays_suspect(newest_first):
    for step, size in enumerate([1, 2, 1e5, 1e5, 2e5]):
        save({name: size * value for name, value in layers().items()}, f"run/{step}.pt")
    verdicts = {f"{step}.pt": "healthy" if step < 2 else "suspect" for step in range(5)}
    assert watch(newest_first=newest_first) == (1, verdicts)
    assert newest_first or list(watch()[1]) == sorted(verdicts)
    assert watch("--exit-on-error", newest_first=newest_first)[0] == 1
    assert watch("--ignore", "layers.*", newest_first=newest_first)[0] == 0


def test_a_run_that_blows_up_by_steps():
    for step in range(5):
        model = {name: 50.0**step * value for name, value in layers().items()}
        save({"model": model, "ema": layers()}, f"run/{step}.pt")
    assert watch() == (1, {f"{step}.pt": "healthy" if step < 3 else "suspect" for step in range(5)})


def test_one_layer_can_blow_up():
    save(layers(), "run/1.pt")
    save(layers() | {"layers.1.weight": 1e5 * weights(24, 20)}, "run/2.pt")
    assert watch() == (1, {"1.pt": "healthy", "2.pt": "suspect"})


def test_warming_up_is_no_blow_up():
    for step, size in enumerate([0, 1e-6, 100]):
        grown = {"head.weight": size * weights(9, 9), "bn.running_var": 1e6 * size * torch.ones(9)}
        save({"model": layers() | grown, "optimizer": {"m": 1e6 * size * weights(9, 9)}}, f"run/{step}.pt")
    assert watch()[0] == 0


def test_watch_tells_models_from_records_by_content():
    spoiled = layers() | {"layers.0.bias": torch.full((24,), math.nan)}
    save(spoiled, "run/best_metrics.pt")
    save(spoiled, "run/log_reg_3.h5")
    save({}, "run/cut_losses.pt")
    os.truncate("run/cut_losses.pt", 0)
    save(torch.full((9, 2), math.nan), "run/losses.pt")
    save({"f1": torch.full((9, 2), math.nan), "recall": torch.ones(9)}, "run/metrics.h5")
    verdicts = {"best_metrics.pt": "non-finite", "log_reg_3.h5": "non-finite", "cut_losses.pt": "corrupt"}
    assert watch() == (1, verdicts)
