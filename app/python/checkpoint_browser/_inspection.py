"""The check of one save, in the background."""

import os
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Iterable, NamedTuple, Optional, Set, Tuple

from ._commands import check
from .reports import Report


class Outcome(NamedTuple):
    report: Optional[Report] = None
    failure: str = ""  # Why there is no report.


class Inspection(threading.Thread):
    """Begins once `previous` has ended and `written` is done. As a daemon, it cannot hold up a run that dies."""

    def __init__(
        self,
        path: str,
        previous: Optional["Inspection"],
        written: Optional["Future[Any]"],
        ignore: Iterable[str],
        settle: float,
        timeout: float,
    ) -> None:
        super().__init__(name="checkpoint-browser", daemon=True)
        self.outcome = Outcome()
        self._path = path
        self._previous = previous
        self._written = written
        self._ignore = ignore
        self._settle = settle
        self._timeout = timeout

    def run(self) -> None:
        if self._previous:
            self._previous.join()
            self._previous = None
        try:
            if self._written:
                self._written.result()
            self.outcome = Outcome(self._check_when_still())
        except Exception as error:  # No fault of ours may end the run.
            self.outcome = Outcome(failure=str(error) or repr(error))

    def _check_when_still(self) -> Report:
        deadline = time.monotonic() + self._timeout
        while time.monotonic() < deadline:
            stamps = _stamps_of(self._path)
            report = check(self._path, ignore=self._ignore, timeout=self._timeout)
            # What another node has written can take a while to show here.
            seems_unfinished = report.verdict == "corrupt" or any(
                finding.code in ("partial", "zero-run") for finding in report.findings
            )
            if not self._changes(stamps, self._settle if seems_unfinished else 0):
                return report
            time.sleep(1)
        raise TimeoutError(f"It was still being written after {self._timeout:g} seconds.")

    def _changes(self, stamps: Set[Tuple[str, int, int]], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while _stamps_of(self._path) == stamps:
            if time.monotonic() >= deadline:
                return False
            time.sleep(min(seconds, 1))
        return True


def _stamps_of(path: str) -> Set[Tuple[str, int, int]]:
    stamps = set()
    for file in [path, *(os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names)]:
        with suppress(FileNotFoundError):
            status = os.stat(file)
            stamps.add((file, status.st_size, status.st_mtime_ns))
    return stamps
