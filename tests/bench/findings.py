#!/usr/bin/env python3
"""Measures the margins of the rules in docs/findings.md on real models.

Usage: findings.py CLI MODEL.safetensors...

Each model is checked as it is and in sound variants, none of which may raise an alarm. A copy is then damaged at
seeded places, and the alarms are counted. It needs NumPy and ml_dtypes, and room for one copy in the current folder.
"""

import collections
import json
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import ml_dtypes
import numpy as np

DTYPES = {"F32": np.float32, "F16": np.float16, "BF16": ml_dtypes.bfloat16}
KIB = 1024
MIB = 1024 * KIB
TRIALS = 5


def alarms(cli: str, path: Path) -> set[str]:
    report = json.loads(subprocess.run([cli, "check", "--json", path], capture_output=True, check=False).stdout)
    return {finding["code"] for finding in report["findings"] if finding["severity"] == "error"}


def floats_in(data: np.ndarray) -> dict[str, np.ndarray]:
    """Views of the file's own bytes, so that writing to one changes the file."""
    (length,) = struct.unpack("<Q", data[:8])
    return {
        name: data[8 + length :][slice(*entry["data_offsets"])].view(DTYPES[entry["dtype"]]).reshape(entry["shape"])
        for name, entry in json.loads(bytes(data[8 : 8 + length])).items()
        if name != "__metadata__" and entry["dtype"] in DTYPES
    }


def by_magnitude(share: float) -> Callable[[str, np.ndarray], None]:
    def prune(name: str, rows: np.ndarray) -> None:
        magnitudes = np.abs(rows)
        rows[magnitudes < np.quantile(magnitudes.reshape(-1)[::101].astype(np.float32), share)] = 0

    return prune


def two_of_four(name: str, rows: np.ndarray) -> None:
    rows[:, 0::4] = rows[:, 3::4] = 0


def heads(name: str, rows: np.ndarray) -> None:
    height, width = rows.shape
    rows[height // 4 : height // 2] = rows[:, -(width // 8 + 1) :] = 0


def zero_outputs(name: str, rows: np.ndarray) -> None:
    if any(word in name for word in ("c_proj", "o_proj", "down_proj", "out", "fc2", "conv3", ".wo.", ".o.", "classif")):
        rows[:] = 0


# Each list starts from the model as it is, and each step adds to the one before.
VARIANTS = [
    {
        "50% pruned": by_magnitude(0.5),
        "90% pruned": by_magnitude(0.9),
        "and pruned heads": heads,
        "99% pruned": by_magnitude(0.99),
    },
    {"zero-initialised outputs": zero_outputs, "pruned heads": heads, "2 of 4": two_of_four},
]


def extremes(tensors: dict[str, np.ndarray]) -> tuple[float, float]:
    """The largest magnitude, and the most that one of a tensor's 16 largest is times the next."""
    largest = step = 0.0
    for values in tensors.values():
        magnitudes = np.abs(values.astype(np.float32)).reshape(-1)
        if len(magnitudes) >= 256:
            top = np.sort(np.partition(magnitudes, -17)[-17:])
            top = top[top > 0]
            largest = max(largest, top.max(initial=0))
            step = max(step, (top[1:] / top[:-1]).max(initial=1))
    return largest, step


def damage(cli: str, path: Path, data: np.ndarray, random: np.random.Generator) -> collections.Counter[str]:
    found: collections.Counter[str] = collections.Counter()
    start = 8 + struct.unpack("<Q", data[:8])[0]
    for name, size in {"hole of 64 KiB": 64 * KIB, "hole of 1 MiB": MIB}.items():
        for offset in random.integers(start // 4096 + 1, (len(data) - size) // 4096, TRIALS) * 4096:
            kept = data[offset : offset + size].copy()
            data[offset : offset + size] = 0
            found[name] += "zero-run" in alarms(cli, path)
            data[offset : offset + size] = kept

    tensors = [values.reshape(-1) for name, values in floats_in(data).items() if "weight" in name]
    for index in random.integers(len(tensors), size=TRIALS):
        values = tensors[index]
        top_byte = (random.integers(len(values)) + 1) * values.itemsize - 1
        shrinks = values.view(np.uint8)[top_byte] & 0x40  # A weight of 2 or more becomes tiny, which no rule can see.
        values.view(np.uint8)[top_byte] ^= 0x40
        found["flip that shrinks" if shrinks else "flip"] += bool(shrinks or alarms(cli, path))
        values.view(np.uint8)[top_byte] ^= 0x40

    end = len(data)
    for offset in sorted(random.integers(start, len(data), TRIALS), reverse=True):
        data[offset:end] = 0
        end = offset
        found["tail"] += "zero-run" in alarms(cli, path)
    return found


def main() -> int:
    cli, *models = sys.argv[1:]
    random = np.random.default_rng(0)
    found: collections.Counter[str] = collections.Counter()
    false_alarms = []
    with tempfile.TemporaryDirectory(dir=".") as folder:
        path = Path(folder, "model.safetensors")
        for model in models:
            for steps in [{"as it is": None}, *VARIANTS]:
                shutil.copyfile(model, path)
                data = np.memmap(path, np.uint8, "r+")
                tensors = floats_in(data)
                for variant, change in steps.items():
                    for name, values in tensors.items():
                        if change and values.ndim >= 2 and len(values) > 1:
                            change(name, values.reshape(len(values), -1))
                    false_alarms += [f"{model}, {variant}: {code}" for code in alarms(cli, path)]
                if "as it is" in steps:
                    largest, step = extremes(tensors)
                    own = damage(cli, path, data, random)
                    found += own
                    print(f"{model}: largest {largest:.3g}, step {step:.3g}, found {dict(own)}", flush=True)
    print(f"Of {TRIALS * len(models)} trials each: {dict(found)}")
    print(f"False alarms in {len(models) * (1 + sum(map(len, VARIANTS)))} sound files: {false_alarms}")
    return 1 if false_alarms else 0


if __name__ == "__main__":
    sys.exit(main())
