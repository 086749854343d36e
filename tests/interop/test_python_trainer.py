"""The callback in real runs of Hugging Face's Trainer."""

import logging
import math
import multiprocessing
import os
import socket
import time
from pathlib import Path

import pytest
import torch
import transformers
from python_package import checkpoint_browser as cb
from python_package import listing, replace_checker
from trainer_saves import llama

# isort: split
from checkpoint_browser.huggingface import CheckSaves

pytestmark = pytest.mark.usefixtures("in_scratch_folder")
torch.set_num_threads(1)  # A fork does not survive OpenMP's threads.


class Diverge(transformers.TrainerCallback):
    def __init__(self, step):
        self.step = step

    def on_step_end(self, args, state, control, model, **_):
        if state.global_step == self.step:
            model.lm_head.weight.data[0, 0] = math.nan


class Spoil(transformers.TrainerCallback):
    """Calls `action` with the folder of one save."""

    def __init__(self, step, action):
        self.step, self.action = step, action

    def on_save(self, args, state, control, **_):
        if state.global_step == self.step:
            self.action(Path(args.output_dir, f"checkpoint-{self.step}"))


def trainer_with(*callbacks, output="run", **options):
    rows = torch.randint(23, (16, 6), generator=torch.Generator().manual_seed(0))
    data = [{"input_ids": row, "labels": row} for row in rows]
    options = {"max_steps": 8, "save_steps": 2, "save_total_limit": 1, "learning_rate": 0.01} | options
    arguments = transformers.TrainingArguments(output, use_cpu=True, disable_tqdm=True, **options)
    return transformers.Trainer(llama(), arguments, train_dataset=data, eval_dataset=data, callbacks=list(callbacks))


def stop_of(trainer):
    with pytest.raises(cb.BadSaveError) as stop:
        trainer.train()
    return stop.value


BEST = {"eval_strategy": "steps", "eval_steps": 2, "metric_for_best_model": "loss", "greater_is_better": True}


@pytest.mark.parametrize(
    "options",
    [{}, {"save_total_limit": None}, {"save_total_limit": 3, "save_strategy": "epoch"}, BEST | {"save_total_limit": 2}],
)
def test_a_sound_run_ends_as_without_the_callback(options, caplog):
    caplog.set_level(logging.INFO, "checkpoint_browser")
    plain, checked = trainer_with(output="plain", **options), trainer_with(CheckSaves(), output="-run:1", **options)
    plain.train()
    checked.train()
    assert listing("-run:1") == listing("plain")
    assert cb.diff("-run:1/checkpoint-8/model.safetensors", "plain/checkpoint-8/model.safetensors").identical
    assert checked.args.save_total_limit == plain.args.save_total_limit
    assert [record.levelname for record in caplog.records if record.name == "checkpoint_browser"] == ["INFO"] * 4


@pytest.mark.parametrize("options", [{}, BEST | {"save_total_limit": 2}])
def test_a_bad_save_stops_the_run_and_the_one_before_stays(options):
    trainer = trainer_with(Diverge(6), CheckSaves(), max_steps=100, **options)
    stop = stop_of(trainer)
    assert (stop.report.verdict, stop.report.step) == ("non-finite", 6)
    assert stop.last_sound_save == os.path.abspath("run/checkpoint-4")
    assert trainer.state.global_step <= 8
    assert trainer.args.save_total_limit == options.get("save_total_limit", 1)

    resumed = trainer_with(CheckSaves(), **options)
    assert resumed.train(stop.last_sound_save).global_step == 8
    assert cb.check("run/checkpoint-8")


def test_the_last_save_is_waited_for():
    cut = Spoil(8, lambda folder: os.truncate(folder / "optimizer.pt", 1000))
    assert stop_of(trainer_with(cut, CheckSaves(settle=0))).report.verdict == "corrupt"
    assert listing() == ["checkpoint-6", "checkpoint-8"]


def test_training_goes_on_during_a_slow_check_which_keeps_its_save(monkeypatch):
    replace_checker(monkeypatch, ".", "until [ -f run/checkpoint-4/trainer_state.json ]; do sleep 0.05; done")
    stop = stop_of(trainer_with(Diverge(4), CheckSaves(timeout=60)))
    assert stop.last_sound_save == os.path.abspath("run/checkpoint-2")


def test_a_checker_that_fails_warns_and_ends_nothing(monkeypatch, caplog):
    replace_checker(monkeypatch, ".", 'case "$*" in *checkpoint-2) ;; *) kill -KILL $$ ;; esac')
    assert trainer_with(CheckSaves()).train().global_step == 8
    assert caplog.text.count("was not checked") == 3
    assert listing() == ["checkpoint-2", "checkpoint-8"]


def test_a_run_that_is_not_stopped_keeps_its_last_sound_save(caplog):
    assert trainer_with(Diverge(4), CheckSaves(stop_on=())).train().global_step == 8
    assert caplog.text.count(": non-finite: ") == 3
    assert listing() == ["checkpoint-2", "checkpoint-8"]


def test_the_limit_outlives_a_crash():
    trainer = trainer_with(Spoil(2, lambda _: 1 / 0), CheckSaves())
    with pytest.raises(ZeroDivisionError):
        trainer.train()
    trainer.remove_callback(Spoil)
    trainer.train(resume_from_checkpoint=True)
    assert (listing(), trainer.args.save_total_limit) == (["checkpoint-8"], 1)


@pytest.mark.parametrize("on_each_node", [False, True])
def test_a_missing_shard_stops_the_run_unless_another_machine_may_have_it(on_each_node, caplog):
    def lose_shard(folder):
        (folder / "model.safetensors").unlink()
        llama().save_pretrained(folder, max_shard_size="2KB")
        next(folder.glob("model-00002-*")).unlink()

    trainer = trainer_with(Spoil(4, lose_shard), CheckSaves(settle=0), save_on_each_node=on_each_node)
    if on_each_node:
        assert trainer.train().global_step == 8
        assert "checkpoint-4: corrupt" in caplog.text
    else:
        assert stop_of(trainer).report.findings[0].code == "missing-shard"


def test_a_mistyped_verdict_is_refused():
    with pytest.raises(ValueError, match="nonfinite"):
        CheckSaves(stop_on="nonfinite")


def run_rank(rank, port, bad_step):
    ranks = {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": 2, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port}
    os.environ.update({name: str(value) for name, value in ranks.items()}, OMP_NUM_THREADS="1")
    late = Spoil(2, lambda _: time.sleep(rank))
    trainer = trainer_with(Diverge(bad_step), late, CheckSaves(), ddp_backend="gloo", ddp_find_unused_parameters=False)
    try:
        trainer.train()
        ending = "finished"
    except cb.BadSaveError as stop:
        ending = os.path.basename(stop.last_sound_save)
    return trainer.args.world_size, trainer.state.global_step, ending


@pytest.mark.parametrize(("bad_step", "ending", "checks"), [(None, "finished", [4]), (4, "checkpoint-2", [2, 3])])
def test_one_rank_checks_and_all_end_together(monkeypatch, bad_step, ending, checks):
    replace_checker(monkeypatch, ".", "echo >>checks")
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        first, second = pool.starmap_async(run_rank, [(rank, port, bad_step) for rank in range(2)]).get(timeout=300)
    assert first == second == (2, first[1], ending)
    assert len(Path("checks").read_text()) in checks
