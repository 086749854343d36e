"""The callback in real runs of Lightning."""

import importlib
import logging
import math
import os
import re
import time
from pathlib import Path

import lightning.pytorch as pl
import pytest
import torch
import torch.distributed.checkpoint
from lightning.pytorch.plugins.io import AsyncCheckpointIO, TorchCheckpointIO
from python_package import checkpoint_browser as cb
from python_package import listing, replace_checker

# isort: split
from checkpoint_browser.lightning import CheckSaves

pytestmark = pytest.mark.usefixtures("in_scratch_folder")
torch.set_num_threads(1)  # A fork does not survive OpenMP's threads.


def fit(*callbacks, saving=None, bad_step=None, resume=None, framework=pl, folder="run", **options):
    """Eight steps unless told otherwise, with a save after every second."""

    class Model(framework.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(8, 8)

        def training_step(self, batch, _):
            self.log("countdown", -float(self.global_step))
            return self.layer(batch).square().mean() * (math.nan if self.global_step + 1 == bad_step else 1)

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters())

    saving = {"filename": "{step}", "every_n_train_steps": 2} | (saving or {})
    options = {"max_steps": 8, "logger": False, "enable_progress_bar": False, "enable_model_summary": False} | options
    callbacks = [*callbacks, framework.callbacks.ModelCheckpoint(folder, **saving)]
    trainer = framework.Trainer(accelerator="cpu", callbacks=callbacks, **options)
    trainer.fit(Model(), torch.utils.data.DataLoader(torch.randn(16, 8), batch_size=4), ckpt_path=resume)
    return trainer


def stop_of(*callbacks, **options):
    with pytest.raises(cb.BadSaveError) as stop:
        fit(*callbacks, **options)
    return stop.value


SAVING = {
    "newest": {},
    "best two and last": {"monitor": "countdown", "save_top_k": 2, "save_last": True},
    "one name": {"monitor": "countdown", "filename": "best"},
    "only last": {"save_top_k": 0, "save_last": True, "save_on_exception": True},
    "link": {"save_last": "link"},
}
each_way_to_save = pytest.mark.parametrize("saving", SAVING.values(), ids=SAVING)


@each_way_to_save
def test_a_sound_run_ends_as_without_the_callback(saving, caplog):
    caplog.set_level(logging.INFO, "checkpoint_browser")
    fit(saving=saving, folder="plain")
    trainer = fit(CheckSaves(), saving=saving, folder="-run:1")
    assert listing("-run:1") == listing("plain")
    levels = [record.levelname for record in caplog.records if record.name == "checkpoint_browser"]
    assert levels == ["INFO"] * (8 if saving.get("save_top_k") == 2 else 4)
    assert "save_checkpoint" not in vars(trainer)


@each_way_to_save
def test_a_bad_save_stops_the_run_and_the_one_before_stays(saving):
    stop = stop_of(CheckSaves(), saving=saving, bad_step=5, max_steps=100, min_steps=100)
    assert (stop.report.verdict, stop.report.step) == ("non-finite", 6)
    kept = cb.check(stop.last_sound_save)
    assert (kept.verdict, kept.step) == ("healthy", 4)
    assert max(cb.check(Path("run", name)).step for name in listing()) <= 8
    assert fit(CheckSaves(), saving=saving, resume=stop.last_sound_save).global_step == 8


def test_a_save_at_the_very_end_is_checked():
    stop = stop_of(CheckSaves(), saving={"every_n_train_steps": 100, "save_last": True}, bad_step=8)
    assert (os.path.basename(stop.report.file), stop.last_sound_save) == ("last.ckpt", None)


def test_a_resumed_run_keeps_the_save_that_it_overwrites():
    fit(saving=SAVING["only last"], max_steps=4)
    stop_of(CheckSaves(), saving=SAVING["only last"], resume="run/last.ckpt", bad_step=5)
    assert cb.check("run/before-step-6-last.ckpt").step == 4


def test_a_save_on_another_thread_is_waited_for():
    class SlowDisk(TorchCheckpointIO):
        def save_checkpoint(self, *arguments, **keywords):
            time.sleep(0.3)
            super().save_checkpoint(*arguments, **keywords)

    class Asynchronous(AsyncCheckpointIO):
        checkpoint_io = property(lambda self: SlowDisk(), lambda self, _: None)  # The strategy would replace it.

    stop = stop_of(CheckSaves(), saving=SAVING["only last"], bad_step=5, plugins=[Asynchronous()])
    assert (stop.report.step, cb.check(stop.last_sound_save).step) == (6, 4)


def test_a_folder_that_is_overwritten_is_kept():
    class Folders(TorchCheckpointIO):
        def save_checkpoint(self, checkpoint, path, storage_options=None):
            torch.distributed.checkpoint.save(checkpoint["state_dict"], checkpoint_id=path, no_dist=True)

    stop = stop_of(CheckSaves(), saving=SAVING["only last"], bad_step=7, plugins=[Folders()])
    assert listing() == ["before-step-8-last.ckpt", "last.ckpt"]
    assert cb.check(stop.last_sound_save)


def test_a_checker_that_fails_warns_and_ends_nothing(monkeypatch, caplog):
    replace_checker(monkeypatch, ".", 'case "$*" in *step=2.ckpt) ;; *) exit 3 ;; esac')
    assert fit(CheckSaves()).global_step == 8
    assert caplog.text.count("was not checked") == 3
    assert listing() == ["step=2.ckpt", "step=8.ckpt"]


def test_the_older_name_of_the_package():
    callback = importlib.import_module("checkpoint_browser.pytorch_lightning").CheckSaves()
    assert stop_of(callback, framework=importlib.import_module("pytorch_lightning"), bad_step=3).report.step == 4


class RecordStop(CheckSaves):
    def on_train_batch_start(self, trainer, *arguments):
        try:
            super().on_train_batch_start(trainer, *arguments)
        except cb.BadSaveError:
            Path(f"rank{trainer.global_rank}").write_text(str(trainer.global_step))
            trainer.strategy.barrier()  # The first rank that exits has the others killed.
            raise


def test_one_rank_checks_and_all_end_together(monkeypatch):
    replace_checker(monkeypatch, ".", 'echo "$@" >>checks')
    fit(CheckSaves(), strategy="ddp_fork", devices=2, folder="sound")
    assert re.findall("step=(.)", Path("checks").read_text()) == ["2", "4", "6", "8"]
    assert listing("sound") == ["step=8.ckpt"]

    with pytest.raises(torch.multiprocessing.ProcessRaisedException, match=r"last sound save is .*step=4\.ckpt"):
        fit(RecordStop(), strategy="ddp_fork", devices=2, bad_step=5, max_steps=100)
    assert Path("rank0").read_text() == Path("rank1").read_text()
    assert cb.check("run/step=4.ckpt")
