#!/usr/bin/env python3
"""Runs clang-tidy on the units of a finished Ninja build, skipping those that passed with the same content before.

Usage: tidy.py [PATH...]    only the units with a source at or below these paths; all of them by default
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

TIDY = "clang-tidy-22"
CLANG = "clang++-22"
ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / os.environ.get("CKPT_BUILD", "build")
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "checkpoint-browser/tidy"

# The analyzer's default budget spends most of a run inside the standard library. The compiler's own warnings are
# the build's business.
ARGUMENTS = ["--quiet", "--extra-arg=-w"] + [
    f"--extra-arg={argument}" for argument in ("-Xclang", "-analyzer-config", "-Xclang", "mode=shallow,max-nodes=8000")
]


@dataclass(frozen=True)
class Unit:
    """What the compiler saw at once: one source, or in a unity build those of a folder."""

    sources: list[Path]
    flags: list[str]
    precompiled: str  # The header that the build precompiles for it, if any.
    inputs: list[Path]


def output_of(*command: str) -> str:
    return subprocess.run(command, cwd=BUILD, capture_output=True, text=True, check=True).stdout


def inputs_by_object() -> dict[str, list[Path]]:
    """What the compiler read for each object file, as Ninja recorded it."""
    inputs: dict[str, list[Path]] = {}
    for record in output_of("ninja", "-t", "deps").split("\n\n"):
        heading, *lines = record.splitlines() or [""]
        inputs[heading.partition(":")[0]] = [(BUILD / line.strip()).resolve() for line in lines]
    return inputs


def find_units() -> list[Unit]:
    inputs = inputs_by_object()
    units = []
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        command, _, rest = entry["command"].partition(" -o ")
        flags = shlex.split(re.sub(r" (-fpch-preprocess|-Werror)", "", command))[1:]
        precompiled = flags[-1] if flags[-2:-1] == ["-include"] else ""
        read = inputs.get(rest.split()[0], [])
        sources = sorted({path for path in read if path.suffix == ".cpp" and not path.is_relative_to(BUILD)})
        units.append(Unit(sources, flags[:-2] if precompiled else flags, precompiled, read))
    return units


def precompile(header: Unit, folder: str) -> str:
    """Clang cannot read what GCC has precompiled, so it makes its own."""
    result = f"{folder}/{Path(header.precompiled).parent.name}.pch"
    output_of(CLANG, *header.flags, "-w", "-fpch-instantiate-templates", header.precompiled, "-o", result)
    return result


@functools.cache
def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


@functools.cache
def version() -> str:
    return output_of(TIDY, "--version").partition("Host")[0]


def record_of(unit: Unit) -> Path:
    """Its name covers all that the result depends on, but not where the checkout is."""
    settings = [folder / ".clang-tidy" for folder in unit.sources[0].parents if folder.is_relative_to(ROOT)]
    result = hashlib.sha256(repr((version(), ARGUMENTS, unit.flags)).replace(str(ROOT), "").encode())
    for path in [*unit.inputs, *settings]:
        if path.suffix != ".gch" and path.exists():
            result.update(digest(path))
    return PASSED / result.hexdigest()


def passes(unit: Unit, headers: dict[str, str]) -> bool:
    # The analyzer looks into included .cpp files only where the including one has this name.
    with tempfile.NamedTemporaryFile("w", prefix="UnifiedSource", suffix=".cpp", dir=BUILD) as unified:
        unified.writelines(f'#include "{source}" // NOLINT\n' for source in unit.sources)
        unified.flush()
        source = unified.name if len(unit.sources) > 1 else str(unit.sources[0])
        header = ["-include-pch", headers[unit.precompiled]] if unit.precompiled else []
        command = [TIDY, *ARGUMENTS, source, "--", *unit.flags, *header]
        result = subprocess.run(command, cwd=BUILD, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr or f"{unit.sources[0]}: {TIDY} failed", flush=True)
    else:
        record_of(unit).touch()
    return result.returncode == 0


def main() -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    wanted = [Path(argument).resolve() for argument in sys.argv[1:]] or [ROOT]
    built = find_units()
    units = [unit for unit in built if any(file.is_relative_to(path) for file in unit.sources for path in wanted)]
    changed = [unit for unit in units if not record_of(unit).exists()]
    needed = {unit.precompiled for unit in changed}
    headers = {unit.precompiled: unit for unit in built if "c++-header" in unit.flags and unit.precompiled in needed}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool, tempfile.TemporaryDirectory() as folder:
        made = dict(zip(headers, pool.map(functools.partial(precompile, folder=folder), headers.values()), strict=True))
        failures = list(pool.map(functools.partial(passes, headers=made), changed)).count(False)
    files = {source for unit in units for source in unit.sources}
    print(f"clang-tidy: {len(files)} files in {len(units)} units, {failures} with findings")
    return 1 if failures or not units else 0


if __name__ == "__main__":
    sys.exit(main())
