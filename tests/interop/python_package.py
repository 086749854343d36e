"""The package in app/python, with the program of the build, and what the tests of its callbacks share."""

import os
import shlex
import sys
import threading
from pathlib import Path

import cli

sys.path.insert(0, str(cli.ROOT / "app/python"))

import checkpoint_browser
from checkpoint_browser import _program

__all__ = ["checkpoint_browser", "listing", "replace_checker"]

_program.PROGRAM = cli.PROGRAM


def replace_checker(monkeypatch, folder, first):
    """Runs a line of shell before each start of the program."""
    for thread in threading.enumerate():
        if thread.name == "checkpoint-browser":  # A check that the stopped run of another test has left.
            thread.join()
    script = Path(folder, "checker").absolute()
    script.write_text(f'#!/bin/sh\n{first}\nexec {shlex.quote(cli.PROGRAM)} "$@"\n')
    script.chmod(0o755)
    monkeypatch.setattr(_program, "PROGRAM", str(script))


def listing(folder="run"):
    return sorted(os.listdir(folder))
