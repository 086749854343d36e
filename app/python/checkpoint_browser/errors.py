"""What this package raises."""

from typing import Optional

from .reports import Report


class CheckpointError(Exception):
    """The job could not be done. The message says why."""


class BadSaveError(Exception):
    """A callback has stopped the run. `last_sound_save` is the path to resume from, if this run has made one."""

    def __init__(self, report: Report, last_sound_save: Optional[str]) -> None:
        super().__init__(report, last_sound_save)
        self.report = report
        self.last_sound_save = last_sound_save

    def __str__(self) -> str:
        if self.last_sound_save is None:
            return f"{self.report}\nNo save of this run was sound."
        return f"{self.report}\nThe last sound save is {self.last_sound_save}"
