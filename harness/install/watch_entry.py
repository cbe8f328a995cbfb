"""The script that a hook starts when it finds that another hook has lost our lines."""

from __future__ import annotations

import os
import sys


def main() -> None:
    # This folder must not shadow other modules, and site-packages must not shadow the standard library.
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [folder for folder in sys.path if folder != os.path.realpath(here)]
    sys.path.append(os.path.dirname(os.path.dirname(here)))
    from harness import install
    from harness.git.repo import Repo

    if repo := Repo.find():
        with repo:
            repo.listener = lambda event: print(f"harness: {event.render()}", file=sys.stderr)
            install.restore(repo)


if __name__ == "__main__":
    main()
