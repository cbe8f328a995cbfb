"""Count the commits of real histories that `private-file` would have refused. It prints no secret."""

import argparse
import time

from harness.git.repo import Repo
from harness.history import private_files
from harness.model.settings import Config
from harness.store.snapshot import Snapshot

SHOWN = 3


def refused(repo, commits):
    """Each commit that is refused, with what it adds. Merges count too."""
    for oid in commits:
        commit = Snapshot.of(repo, oid)
        if found := private_files.in_tree(commit, commit.parents(), Config({})):
            yield oid, found


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.replay.private_files", description=__doc__)
    parser.add_argument("clones", nargs="+", help="local repositories, which are only read")
    parser.add_argument("--most", type=int, default=2000, help="commits of each, spread over its history")
    options = parser.parse_args()
    total = refusals = 0
    for clone in options.clones:
        with Repo.open(clone) as repo:
            history = repo.text("rev-list", "--reverse", "HEAD").split()
            number = min(options.most, len(history))
            commits, began = [history[at * len(history) // number] for at in range(number)], time.monotonic()
            results = list(refused(repo, commits))
        seconds = time.monotonic() - began
        print(f"{clone}: {len(results)} of {number} refused ({len(history)} in all, {seconds:.0f} s)")
        for oid, found in results:
            named = [f"{one.path}:{one.line} {one.token or one.why}" for one in found[:SHOWN]]
            print(f"  {oid[:10]} ({len(found)})", *named, sep="  ", flush=True)
        total, refusals = total + number, refusals + len(results)
    print(f"{refusals} of {total} commits refused")


if __name__ == "__main__":
    main()
