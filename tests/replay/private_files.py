"""Count the commits of real histories that `private-file` would have refused. It prints no secret."""

import argparse
from contextlib import suppress

from harness.errors import HarnessError
from harness.git.repo import Repo
from harness.history import private_files
from harness.model.settings import Config
from harness.store.snapshot import Snapshot

SHOWN = 3


def judged(repo, commits):
    """What each commit adds that is private, merges too. One whose files the clone lacks is left out."""
    found = {}
    for oid in commits:
        commit = Snapshot.of(repo, oid)
        with suppress(HarnessError):
            found[oid] = private_files.in_tree(commit, commit.parents(), Config({}))
    return found


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.replay.private_files", description=__doc__)
    parser.add_argument("clones", nargs="+", help="local repositories, which are only read")
    parser.add_argument("--most", type=int, default=10000, help="commits of each, spread over its history")
    options = parser.parse_args()
    total = refusals = 0
    for clone in options.clones:
        with Repo.open(clone) as repo:
            history = repo.text("rev-list", "--reverse", "HEAD").split()
            number = min(options.most, len(history))
            results = judged(repo, [history[at * len(history) // number] for at in range(number)])
        refused = {oid: found for oid, found in results.items() if found}
        print(f"{clone}: {len(refused)} of {len(results)} refused, {number - len(results)} unreadable")
        for oid, found in refused.items():
            named = [
                f"{one.path}:{one.line} {one.token or one.why.broken(paths='it', words='').message}"
                for one in found[:SHOWN]
            ]
            print(f"  {oid[:10]} ({len(found)})", *named, sep="  ", flush=True)
        total, refusals = total + len(results), refusals + len(refused)
    print(f"{refusals} of {total} commits refused")


if __name__ == "__main__":
    main()
