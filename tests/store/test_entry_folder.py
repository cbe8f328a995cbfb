"""A folder of entry files reads the same, whatever was read before it."""

import random

from harness.git.objects import FILE
from harness.git.repo import Repo
from harness.model import entries, paths
from harness.store import entry_folder
from harness.store.snapshot import Snapshot


def random_files(chance, notes):
    made, files = [entries.new("commit", "F1", f"Step {number}") for number in range(90)], {}
    for place, own in enumerate(made):
        sources = tuple(one.id for one in chance.sample(made, 2))
        edits = [(chance.choice("++-"), chance.choice("ABC"), f"test {chance.randrange(20)}", sources)]
        text = chance.choice([b"", b"", chance.choice(notes).render()]) + own.render()
        files[entry_folder.new_path(own.id, place, [])] = entry_folder.render(own.id, text, edits)
    return made, {**files, f"{paths.ENTRY_FILES}/README": b"The user's own.\n"}


def test_any_order_of_versions_gives_the_same_log_evidence_and_digest(repo):
    chance = random.Random(1)
    notes = [entries.new("fact", None, f"Note {number}") for number in range(5)]
    made, files = random_files(chance, notes)
    logs = [b"", notes[0].render() + made[3].render()]

    def read(opened, chosen, log):
        contents = {paths.LOG: log, **{path: files[path] for path in chosen}}
        items = {path: (FILE, opened.objects.put("blob", data)) for path, data in contents.items()}
        tree = Snapshot(opened, None).edited(items)
        without = tree.edited(dict.fromkeys(tree.entry_files))
        assert tree.entry_files.keys() == chosen - {f"{paths.ENTRY_FILES}/README"}
        assert tree.digest == without.digest
        return tree.log, tree.evidence_tree

    chosen = set(files)
    with Repo.open(str(repo.path)) as lasting, Repo.open(str(repo.path)) as fresh:
        for step in range(40):
            chosen ^= set(chance.sample(list(files), 3))
            fresh.parsed.clear()
            log, evidence = read(lasting, chosen, logs[step // 15 % 2])
            assert (log, evidence) == read(fresh, chosen, logs[step // 15 % 2])
            assert all(log.count(one.render()) <= 1 for one in notes + made)
