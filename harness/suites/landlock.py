"""`python landlock.py FOLDER… -- PROGRAM…`: run a program that may write only in those folders.

On a Linux without Landlock, the program runs as it is.
"""

from __future__ import annotations

import ctypes
import os
import signal
import struct
import sys

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION, _PATH_BENEATH, _NO_NEW_PRIVILEGES = 1, 1, 38
# To write a file, and to make or remove anything. Version 2 adds moving, and version 3 cutting short.
_WRITING, _MOVING, _CUTTING = 0b1_1111_1111_0010, 1 << 13, 1 << 14


def _restrict(folders: list[str]) -> None:
    libc, number = ctypes.CDLL(None), ctypes.c_long
    version = libc.syscall(_CREATE_RULESET, None, number(0), _ASK_VERSION)
    if version < 1:
        return
    rights = _WRITING | _MOVING * (version >= 2) | _CUTTING * (version >= 3)
    rules = libc.syscall(_CREATE_RULESET, struct.pack("=Q", rights), number(8), 0)
    for folder in filter(os.path.isdir, folders):
        libc.syscall(
            _ADD_RULE, rules, _PATH_BENEATH, struct.pack("=Qi", rights, os.open(folder, os.O_RDONLY)), 0
        )
    libc.prctl(_NO_NEW_PRIVILEGES, number(1), number(0), number(0), number(0))
    if libc.syscall(_RESTRICT_SELF, rules, 0):
        sys.exit("harness: Landlock refused the fence")


if __name__ == "__main__":
    end = sys.argv.index("--")
    _restrict(sys.argv[1:end])
    # Python ignores these, and the program would inherit that.
    for one in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(one, signal.SIG_DFL)
    os.execv(sys.argv[end + 1], sys.argv[end + 1 :])
