"""The `checkpoint-cli` that pip puts on the PATH, which gives way to the real one."""

import os
import signal
import sys

from ._program import PROGRAM


def main() -> None:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(PROGRAM, [PROGRAM, *sys.argv[1:]])


if __name__ == "__main__":
    main()
