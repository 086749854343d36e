#!/usr/bin/env python3
"""Runs clang-tidy on the files of a finished Ninja build, skipping those that passed with the same content before.

Usage: tidy.py [PATH...]    only the source files at or below these paths; all of them by default
"""

import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TIDY = "clang-tidy-19"
ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "checkpoint-browser/tidy"

# The analyzer's default budget spends most of a run inside the standard library. The compiler's own warnings are
# the build's business.
ARGUMENTS = ["--quiet", "--extra-arg=-w"] + [
    f"--extra-arg={argument}" for argument in ("-Xclang", "-analyzer-config", "-Xclang", "mode=shallow,max-nodes=8000")
]


@dataclass(frozen=True)
class Unit:
    source: Path
    command: str
    inputs: list[Path]


def output_of(*command: str) -> str:
    return subprocess.run(command, cwd=BUILD, capture_output=True, text=True, check=True).stdout


def inputs_by_object() -> dict[str, list[Path]]:
    """What the compiler read for each object file, as Ninja recorded it."""
    inputs: dict[str, list[Path]] = {}
    for record in output_of("ninja", "-t", "deps").split("\n\n"):
        heading, *lines = record.splitlines() or [""]
        inputs[heading.partition(":")[0]] = [BUILD / line.strip() for line in lines]
    return inputs


def find_units(wanted: list[Path]) -> list[Unit]:
    inputs = inputs_by_object()
    units = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        if source.suffix == ".cpp" and not source.is_relative_to(BUILD) and any(map(source.is_relative_to, wanted)):
            output = entry["command"].partition(" -o ")[2].split()[0]
            units[source] = Unit(source, entry["command"], inputs.get(output, []))
    return list(units.values())


@functools.cache
def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def fingerprint(unit: Unit, version: str) -> str:
    """Covers all that the result depends on, but not where the checkout is."""
    settings = [folder / ".clang-tidy" for folder in unit.source.parents if folder.is_relative_to(ROOT)]
    command = unit.command.replace(str(ROOT), "").replace(" -Werror", "")
    result = hashlib.sha256(repr((version, ARGUMENTS, command)).encode())
    for path in [unit.source, *unit.inputs, *settings]:
        if path.exists():
            result.update(digest(path))
    return result.hexdigest()


def passes(unit: Unit, version: str) -> bool:
    marker = PASSED / fingerprint(unit, version)
    if marker.exists():
        return True
    command = [TIDY, "-p", str(BUILD), *ARGUMENTS, str(unit.source)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
        return False
    if unit.inputs:  # Without them, a change to a header would go unnoticed.
        marker.touch()
    return True


def main() -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    units = find_units([Path(argument).resolve() for argument in sys.argv[1:]] or [ROOT])
    check = functools.partial(passes, version=output_of(TIDY, "--version").partition("Host")[0])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(check, units)).count(False)
    print(f"clang-tidy: {len(units)} files, {failures} with findings")
    return 1 if failures or not units else 0


if __name__ == "__main__":
    sys.exit(main())
