"""Times whole processes side by side, and prints the rows of the table."""

import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Cost:
    seconds: float
    megabytes: float = 0


def remove(path):
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
    os.sync()


def evict(path):
    """Drops a file, or a folder's files, from the page cache."""
    for each in [path, *path.rglob("*")]:
        descriptor = os.open(each, os.O_RDONLY)
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
        os.close(descriptor)


class Bench:
    def __init__(self, folder, repeats):
        self.folder = folder
        self.repeats = repeats

    def once(self, command):
        # GNU time forks from a small process. A child of this one would inherit PyTorch's memory in its peak.
        peak = self.folder / "peak"
        start = time.perf_counter()
        result = subprocess.run(
            ["/usr/bin/time", "-q", "-f", "%M", "-o", peak, *command],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            check=False,
        )
        seconds = time.perf_counter() - start
        if result.returncode not in (0, 1):
            sys.exit(f"{command} failed: {result.stderr.decode()}")
        return Cost(seconds, int(peak.read_text()) * 1024 / 1e6)

    def side_by_side(self, *commands, output=None, cold=False):
        """Takes turns, so that a busy moment hits all commands alike. The first round only fills the page cache.

        With `cold`, each command's last argument is dropped from that cache before it runs.
        """
        rounds = []
        for _ in range(self.repeats + 1):
            rounds.append([])
            for command in commands:
                if cold:
                    evict(command[-1])
                rounds[-1].append(self.once(command))
                if output:
                    remove(output)
        return [
            Cost(min(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))
            for costs in zip(*rounds[1:], strict=True)
        ]

    def timed_by_itself(self, script, *arguments):
        """The script times itself, which leaves out the import."""
        command = [sys.executable, Path(__file__).with_name(script), *arguments]
        return Cost(min(float(subprocess.check_output(command)) for _ in range(2)))


def row(job, ours, baseline_name, baseline, most=None, *, speedup=None, memory=128):
    ratio = ours.seconds / baseline.seconds
    target, met = "", ours.megabytes < memory
    if most:
        target, met = f"at most {most}x", met and ratio <= most
    if speedup:
        target, met = f"{speedup}x faster", met and 1 / ratio >= speedup
    result = f"{ratio:.2f}x" if most or ratio > 1 else f"{1 / ratio:.1f}x faster"
    cells = [job, f"{ours.seconds:.3f} s", f"{ours.megabytes:.0f} MB", baseline_name, f"{baseline.seconds:.3f} s"]
    print("|", " | ".join([*cells, result, target + ("" if met else " (missed)")]), "|", flush=True)
