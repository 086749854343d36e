"""The commands of checkpoint-cli as functions. Each keyword but `timeout` is the option of the same name."""

import logging
from typing import Any, Dict, Iterable, Mapping, Optional, Union

from ._program import Location, argument_for, run
from .errors import CheckpointError
from .reports import Comparison, Export, Report

Globs = Union[str, Iterable[str]]

log = logging.getLogger("checkpoint_browser")


def check(
    path: Location,
    *,
    ignore: Globs = (),
    bins: Optional[int] = None,
    sha256: bool = False,
    expect_sha256: Optional[str] = None,
    launcher: Optional[str] = None,
    install: bool = False,
    timeout: Optional[float] = None,
) -> Report:
    """Reads every value of a file or a folder, and gives the verdict.

    Damage is a result, which makes the report false. What is missing or no checkpoint raises CheckpointError.
    """
    report = Report(_call("check", locals(), "path"))
    if report.verdict == "unsupported":
        raise CheckpointError(report.summary if report.file in report.summary else f"{report.file}: {report.summary}")
    return report


def diff(
    a: Location,
    b: Location,
    *,
    atol: Optional[float] = None,
    rtol: Optional[float] = None,
    subtree_a: Optional[str] = None,
    subtree_b: Optional[str] = None,
    rename: Optional[Mapping[str, str]] = None,
    transpose: Globs = (),
    launcher: Optional[str] = None,
    install: bool = False,
    timeout: Optional[float] = None,
) -> Comparison:
    """Compares two checkpoints of any formats, element by element. Raises CheckpointError if one cannot be read."""
    answer = _call("diff", locals(), "a", "b")
    if "error" in answer:
        raise CheckpointError(answer["error"])
    return Comparison(answer)


def export(
    source: Location,
    target: Location,
    *,
    to: Optional[str] = None,
    map: Optional[Mapping[str, str]] = None,
    fill_from: Optional[Location] = None,
    replace: Globs = (),
    drop_lost: bool = False,
    merge_into: Optional[Location] = None,
    root: Optional[str] = None,
    select: Globs = (),
    exclude: Globs = (),
    weights_only: bool = False,
    strip_prefix: Optional[str] = None,
    rename: Optional[Mapping[str, str]] = None,
    like: Optional[Location] = None,
    set: Optional[Mapping[str, object]] = None,
    dtype: Optional[str] = None,
    max_shard_size: Union[str, int, None] = None,
    force: bool = False,
    dry_run: bool = False,
    launcher: Optional[str] = None,
    install: bool = False,
    timeout: Optional[float] = None,
) -> Export:
    """Writes a copy that is moved, by default to the CPU, or mended, converted or prepared for its next use.

    A refusal raises CheckpointError, and writes nothing. Warnings are in the result, and are logged.
    """
    fill_from, merge_into, like = _optional(fill_from), _optional(merge_into), _optional(like)
    result = Export(_call("export", locals(), "source", "target"))
    for warning in result.warnings:
        log.warning("%s: %s", result.target, warning)
    return result


def _optional(location: Optional[Location]) -> Optional[str]:
    return None if location is None else argument_for(location)


def _call(command: str, parameters: Dict[str, Any], *positional: str) -> Dict[str, Any]:
    options = dict(parameters)
    return run(command, [options.pop(name) for name in positional], **options)
