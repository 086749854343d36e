"""What the callbacks of every framework share: which saves are checked, which may be deleted, and when to stop."""

import os
import shutil
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Callable, Dict, Iterable, List, NamedTuple, Optional, Set, Union

from ._commands import Globs, log
from ._inspection import Inspection, Outcome
from .errors import BadSaveError
from .reports import Report

_BAD_VERDICTS = {"corrupt", "pointer-only", "non-finite", "suspect"}
_MISSING_FILES = {"missing-shard", "incomplete-save", "partial"}

Removal = Callable[[], None]


class Options:
    def __init__(
        self,
        *,
        stop_on: Union[str, Iterable[str]] = ("corrupt", "pointer-only", "non-finite"),
        ignore: Globs = (),
        settle: float = 60,
        timeout: float = 3600,
    ) -> None:
        """
        stop_on: the verdicts that raise BadSaveError. Any other save that is not sound gets a warning.
        ignore: excuses what the values of these tensors suggest.
        settle: the seconds for which an incomplete save must be still before it is corrupt.
        timeout: the seconds after which a check is given up, with a warning.
        """
        self.stop_on = {stop_on} if isinstance(stop_on, str) else set(stop_on)
        if not self.stop_on <= _BAD_VERDICTS:
            raise ValueError(f"stop_on takes only {sorted(_BAD_VERDICTS)}, not {sorted(self.stop_on - _BAD_VERDICTS)}.")
        self.ignore = [ignore] if isinstance(ignore, str) else list(ignore)
        self.settle = settle
        self.timeout = timeout


class Ranks(NamedTuple):
    is_first: bool
    span_machines: bool
    broadcast: Callable[[Any], Any]  # Gives every rank the value of the first.


class _Save(NamedTuple):
    path: str
    step: int
    inspection: Optional[Inspection]  # On the first rank.
    replaces: Dict[str, Removal]


class Guard:
    """Every rank has one, and makes the same calls on it. Only the first checks, and all raise at the same call."""

    def __init__(self, options: Options, ranks: Ranks) -> None:
        self._options = options
        self._ranks = ranks
        self._pending: List[_Save] = []
        self._last_sound: Optional[str] = None
        self._unsound: Set[str] = set()
        self._held: Dict[str, Removal] = {}  # Until another save is sound.

    def add(self, path: str, step: int, written: Optional["Future[Any]"] = None) -> None:
        """Starts to check a save. `written` is for one that another thread is still writing."""
        self._unsound.discard(path)
        for removals in [self._held, *(save.replaces for save in self._pending)]:
            removals.pop(path, None)  # The name is in use again.

        inspection = None
        if self._ranks.is_first:
            previous = self._pending[-1].inspection if self._pending else None
            options = self._options
            inspection = Inspection(path, previous, written, options.ignore, options.settle, options.timeout)
            inspection.start()
        self._pending.append(_Save(path, step, inspection, {}))

    def remove_later(self, path: str, removal: Removal) -> None:
        """Takes over a deletion that the newest save has brought about. A rank may call this alone."""
        if self._pending:
            self._pending[-1].replaces[path] = removal
        else:
            removal()

    def moved(self, path: str, new_path: str) -> None:
        """Says where an earlier save lives on, now that its name goes to a new one."""
        if self._last_sound == path:
            self._last_sound = new_path
        if path in self._unsound:
            self._unsound.add(new_path)

    def poll(self) -> None:
        """Acts on the verdicts that are in. It waits only if checks lag behind saves, which would fill the disk."""
        while self._pending and self._act_on_oldest(wait=self._pending[0].step != self._pending[-1].step):
            pass

    def wait(self, path: Optional[str] = None) -> None:
        """Acts on all verdicts up to that of `path`, or on all."""
        while any(path in (None, save.path) for save in self._pending):
            self._act_on_oldest(wait=True)

    def abandon(self) -> None:
        """For a run that has failed, in which the ranks can no longer agree. Nothing more is deleted."""
        for save in self._pending:
            self._warn(f"{save.path} has no verdict: the run ended first.")
        self._pending.clear()
        self._held.clear()

    def _act_on_oldest(self, wait: bool) -> bool:
        outcome = self._outcome_of(self._pending[0], 0)
        while wait and outcome is None:
            # One long wait would run into the timeout of the other ranks' collective.
            outcome = self._outcome_of(self._pending[0], 1)
        if outcome is not None:
            self._act(self._pending.pop(0), outcome)
        return outcome is not None

    def _outcome_of(self, save: _Save, seconds: float) -> Optional[Outcome]:
        outcome = None
        if save.inspection:
            save.inspection.join(seconds)
            outcome = None if save.inspection.is_alive() else save.inspection.outcome
        shared: Optional[Outcome] = self._ranks.broadcast(outcome)
        return shared

    def _act(self, save: _Save, outcome: Outcome) -> None:
        report = outcome.report
        is_sound = bool(report)
        self._held.update(save.replaces)
        if is_sound:
            self._last_sound = save.path
            if self._ranks.is_first:
                log.info("%s", report)
        else:
            self._unsound.add(save.path)
            if report is None:
                self._warn(f"{save.path} was not checked, and the run goes on: {outcome.failure}")
            elif self._stops_at(report):
                self.abandon()
                raise BadSaveError(report, self._last_sound)
            else:
                self._warn(f"{report}\nThe run goes on.")

        for path in list(self._held):
            if is_sound or path in self._unsound:
                self._held.pop(path)()

    def _stops_at(self, report: Report) -> bool:
        # Machines that share no disk each hold a part of the save.
        errors = {finding.code for finding in report.findings if finding.severity == "error"}
        is_out_of_sight = self._ranks.span_machines and bool(errors) and errors <= _MISSING_FILES
        return report.verdict in self._options.stop_on and not is_out_of_sight

    def _warn(self, message: str) -> None:
        if self._ranks.is_first:
            log.warning("checkpoint-browser: %s", message)


def delete(path: str) -> None:
    if os.path.isdir(path):
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):
            os.remove(path)
