#!/usr/bin/env python3
"""Runs clang-tidy on the files of a finished Ninja build, skipping those that passed with the same content before.

Usage: tidy.py [PATH...]    only the source files at or below these paths; all of them by default
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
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

    @property
    def flags(self) -> tuple[str, ...]:
        return tuple(shlex.split(self.command.partition(" -o ")[0])[1:])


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


def complaints_about(unit: Unit) -> str:
    command = [TIDY, "-p", str(BUILD), *ARGUMENTS, str(unit.source)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    return (result.stdout or result.stderr or f"{unit.source}: {TIDY} failed\n") if result.returncode else ""


def clean_together(units: list[Unit], checks: str) -> list[Unit]:
    """Checks units as one file, taking out those that draw a complaint until the rest pass."""
    while len(units) > 1:
        # The analyzer looks into included .cpp files only where the including one has this name.
        with tempfile.NamedTemporaryFile("w", prefix="UnifiedSource", suffix=".cpp", dir=BUILD) as unified:
            unified.writelines(f'#include "{unit.source}"\n' for unit in units)
            unified.flush()
            options = [f"--checks={checks}", "--header-filter=/(app|model|views|tests|packaging)/"]
            command = [TIDY, *ARGUMENTS, *options, unified.name, "--", *units[0].flags]
            result = subprocess.run(command, cwd=BUILD, capture_output=True, text=True, check=False)
        if result.returncode == 0:
            return units
        blamed = set(re.findall(r"^(\S+?):\d+:\d+: error", result.stdout, re.MULTILINE))
        rest = [unit for unit in units if str(unit.source) not in blamed]
        units = rest if len(rest) < len(units) else []
    return []


def check_group(units: list[Unit], version: str) -> int:
    """Returns how many units have findings.

    Nearly all of clang-tidy's time goes to library headers, so files with the same flags share one pass over them.
    Whatever does not pass that way, often just for a private name that two files use, is judged alone.
    """
    compatible = clean_together(units, "-*,misc-unused-alias-decls")  # Little more than a parse.
    clean = clean_together(compatible, "-bugprone-suspicious-include")
    failures = 0
    for unit in units:
        if unit not in clean and (complaints := complaints_about(unit)):
            print(complaints, end="", flush=True)
            failures += 1
        elif unit.inputs:  # Without them, a change to a header would go unnoticed.
            (PASSED / fingerprint(unit, version)).touch()
    return failures


def main() -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    version = output_of(TIDY, "--version").partition("Host")[0]
    units = find_units([Path(argument).resolve() for argument in sys.argv[1:]] or [ROOT])
    groups: dict[tuple[str, ...], list[Unit]] = {}
    for unit in units:
        if not (PASSED / fingerprint(unit, version)).exists():
            groups.setdefault(unit.flags, []).append(unit)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        largest_first = sorted(groups.values(), key=len, reverse=True)
        failures = sum(pool.map(functools.partial(check_group, version=version), largest_first))
    print(f"clang-tidy: {len(units)} files, {failures} with findings")
    return 1 if failures or not units else 0


if __name__ == "__main__":
    sys.exit(main())
