"""The callback for Lightning, less its base class, which Lightning has under two names."""

import functools
import os
import shutil
from concurrent.futures import Future
from typing import Any, Optional

from ._commands import log
from ._guard import Guard, Options, Ranks, delete


class Hooks(Options):
    """No hook tells of a finished save or of a deletion, so during `fit` this stands in front of both methods."""

    def setup(self, trainer: Any, pl_module: Any, stage: str) -> None:
        if stage == "fit":
            self._guard = Guard(self, Ranks(trainer.is_global_zero, trainer.num_nodes > 1, trainer.strategy.broadcast))
            trainer.save_checkpoint = functools.partial(self._save, trainer)
            trainer.strategy.remove_checkpoint = functools.partial(self._remove, trainer.strategy)

    def on_train_batch_start(self, *_: Any) -> None:
        self._guard.poll()

    def teardown(self, trainer: Any, pl_module: Any, stage: str) -> None:
        # on_train_end would be too early: ModelCheckpoint may still save after it.
        if stage == "fit":
            self._guard.wait()
            vars(trainer).pop("save_checkpoint", None)
            vars(trainer.strategy).pop("remove_checkpoint", None)

    def on_exception(self, trainer: Any, *_: Any) -> None:
        # The methods stay ours, so that `save_on_exception` cannot overwrite the last sound save.
        if "save_checkpoint" in vars(trainer):
            self._guard.abandon()

    def _save(self, trainer: Any, filepath: Any, *arguments: Any, **keywords: Any) -> None:
        save = functools.partial(type(trainer).save_checkpoint, trainer, filepath, *arguments, **keywords)
        if "://" in str(filepath):
            if trainer.is_global_zero:
                log.warning("checkpoint-browser: %s is not checked: it is a URL.", filepath)
            save()
            return

        # A metric in the name can differ between the ranks.
        path = trainer.strategy.broadcast(os.path.abspath(filepath))
        self._guard.wait(path)
        previous = trainer.strategy.broadcast(_set_aside(path, trainer.global_step) if trainer.is_global_zero else None)
        if previous:
            self._guard.moved(path, previous)
        save()
        self._guard.add(path, trainer.global_step, _end_of_writing(trainer.strategy))
        if previous and trainer.is_global_zero:
            self._guard.remove_later(previous, functools.partial(delete, previous))

    def _remove(self, strategy: Any, filepath: Any) -> None:
        removal = functools.partial(type(strategy).remove_checkpoint, strategy, filepath)
        self._guard.remove_later(os.path.abspath(filepath), removal)


def _set_aside(path: str, step: int) -> Optional[str]:
    """Keeps a save that is about to be overwritten, and returns where."""
    if not os.path.exists(path):
        return None
    folder, name = os.path.split(path)
    aside = os.path.join(folder, f"before-step-{step}-{name}")
    if os.path.lexists(aside):  # From an earlier attempt at this step, and perhaps the only sound save.
        return None
    try:
        if os.path.isdir(path):
            os.rename(path, aside)
        else:
            # A job that is killed now must still find its file, and a hard link would be overwritten with it.
            shutil.copy2(path, aside)
    except OSError as error:
        log.warning("checkpoint-browser: %s is overwritten with no copy kept: %s", path, error)
        delete(aside)
        return None
    return aside


def _end_of_writing(strategy: Any) -> Optional["Future[Any]"]:
    """AsyncCheckpointIO writes on a thread of its own, one save after another."""
    executor = getattr(strategy.checkpoint_io, "_executor", None)
    return executor.submit(lambda: None) if executor else None
