"""Runs checkpoint-cli, and reads its answer."""

import json
import os
import re
import signal
import subprocess
from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Union

from .errors import CheckpointError

PROGRAM = os.path.join(os.path.dirname(os.path.abspath(__file__)), "bin", "checkpoint-cli")


class Remote(NamedTuple):
    """A checkpoint on another machine, which ssh reaches as `host`: a name, or USER@NAME."""

    host: str
    path: str


Location = Union[str, "os.PathLike[str]", Remote]


def argument_for(location: Location) -> str:
    if isinstance(location, Remote):
        return f"{location.host}:{location.path}"
    path = os.fsdecode(location)
    # The program would take these for an option, and for HOST:PATH.
    return os.path.join(os.curdir, path) if path.startswith("-") or ":" in path else path


def arguments_for(options: Dict[str, Any]) -> List[str]:
    """A keyword is the option of that name. True is a flag, a list repeats it, and a dict gives KEY=VALUE for each."""
    arguments = []
    for keyword, value in options.items():
        option = "--" + keyword.replace("_", "-")
        if value is True:
            arguments.append(option)
        elif value is not None and value is not False:
            for text in _texts_of(value):
                arguments += [option, text]
    return arguments


def _texts_of(value: Any) -> List[str]:
    if isinstance(value, (str, int, float)):
        return [str(value)]
    if hasattr(value, "items"):
        return [f"{key}={item}" for key, item in value.items()]
    return [str(item) for item in value]


def run(command: str, locations: Sequence[Location], timeout: Optional[float], **options: Any) -> Dict[str, Any]:
    """The JSON object that the command prints. Whether that tells of a failure is for the caller to see."""
    arguments = [PROGRAM, command, "--json", *arguments_for(options), "--", *map(argument_for, locations)]
    try:
        process = subprocess.Popen(arguments, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    except OSError as error:
        raise CheckpointError(f"checkpoint-cli cannot be started: {error}") from error
    try:
        output, messages = process.communicate(timeout=timeout)
    except subprocess.TimeoutExpired:
        raise CheckpointError(f"checkpoint-cli did not finish within {timeout:g} seconds.") from None
    finally:
        if process.returncode is None:
            _end(process)

    if process.returncode < 0:
        raise CheckpointError(f"checkpoint-cli was ended by signal {-process.returncode}.")
    try:
        answer: Dict[str, Any] = json.loads(output)
    except ValueError:
        reason = re.sub("(?m)^error: ", "", messages.decode(errors="replace")).strip()
        raise CheckpointError(reason or f"checkpoint-cli gave no answer, and exit code {process.returncode}.") from None
    return answer


def _end(process: "subprocess.Popen[bytes]") -> None:
    """Interrupts before it kills, so that an export can remove its unfinished file."""
    process.send_signal(signal.SIGINT)
    try:
        process.communicate(timeout=5)
    except subprocess.TimeoutExpired:
        process.kill()
