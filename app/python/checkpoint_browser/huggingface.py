"""A callback for the Trainer of Hugging Face Transformers."""

import functools
import re
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any, List, Optional

from accelerate.utils import broadcast_object_list
from transformers import TrainerCallback, TrainerState, TrainingArguments

from ._commands import log
from ._guard import Guard, Options, Ranks, delete
from .errors import BadSaveError


class CheckSaves(Options, TrainerCallback):
    """Checks each save in the background, and raises BadSaveError on every rank after a bad one.

    The Trainer deletes old saves before a callback hears of the new one. So this takes `save_total_limit` from it for
    the run, and applies the limit once a save has its verdict.
    """

    def on_train_begin(self, args: TrainingArguments, state: TrainerState, control: Any, **_: Any) -> None:
        last_host = broadcast_object_list([socket.gethostname()], args.world_size - 1)[0]
        span_machines = args.save_on_each_node or _broadcast(last_host != socket.gethostname())
        self._guard = Guard(self, Ranks(state.is_world_process_zero, span_machines, _broadcast))
        if state.is_hyper_param_search:
            log.warning(
                "checkpoint-browser: The saves of a trial are not checked: a callback is not told their folder."
            )
        else:
            _hold_limit(args)

    def on_step_begin(self, args: TrainingArguments, state: TrainerState, control: Any, **_: Any) -> None:
        try:
            self._guard.poll()
        except BadSaveError:
            _return_limit(args)
            raise

    def on_save(self, args: TrainingArguments, state: TrainerState, control: Any, **_: Any) -> None:
        if state.is_hyper_param_search:
            return
        save = Path(args.output_dir, f"checkpoint-{state.global_step}").absolute()
        self._guard.add(str(save), state.global_step)
        limit = getattr(args, "held_save_total_limit", 0)
        if args.should_save and limit > 0:
            for folder in _surplus(save, state.best_model_checkpoint, limit):
                self._guard.remove_later(folder, functools.partial(delete, folder))

    def on_train_end(self, args: TrainingArguments, state: TrainerState, control: Any, **_: Any) -> None:
        _return_limit(args)
        self._guard.wait()


def _hold_limit(args: TrainingArguments) -> None:
    """No hook tells of a crash. So the limit stays with the arguments, where the next run finds it."""
    if args.save_total_limit is not None:
        args.held_save_total_limit, args.save_total_limit = args.save_total_limit, None


def _return_limit(args: TrainingArguments) -> None:
    args.save_total_limit = vars(args).pop("held_save_total_limit", args.save_total_limit)


def _broadcast(value: Any) -> Any:
    return broadcast_object_list([value])[0]


def _surplus(newest: Path, best: Optional[str], limit: int) -> List[str]:
    """The saves that the Trainer would delete: the oldest, but never the best or the newest."""
    saves = []
    for path in newest.parent.glob("checkpoint-*"):
        step = re.fullmatch("checkpoint-([0-9]+)", path.name)
        with suppress(FileNotFoundError):  # With save_on_each_node, another node may be deleting it.
            if step and path.is_dir():
                saves.append((path.stat().st_mtime, int(step[1]), path))
    kept = {newest.name, Path(best or newest).name}
    others = [str(path) for _, _, path in sorted(saves) if path.name not in kept]
    return others[: max(len(saves) - limit, 0)]
