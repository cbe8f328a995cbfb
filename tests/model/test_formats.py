"""Seeded properties of the parsers that we wrote, and of the byte-preserving flip."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.errors import HarnessError
from harness.gate.hooks import Invocation
from harness.model import entries, log_text, plan, plan_text, record
from harness.model.memory import Memory, essence
from harness.model.message import Message
from harness.model.text import Section, escape, lines_within, unescape, visible

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)
awkward = st.sampled_from(
    ['"passes": false', "\n", "\r\n", "[v1:", "%41", "]", "}", "\\", " ", "../", "é", "\x1b", ": "]
)
text = st.lists(st.text(max_size=4) | awkward, max_size=5).map("".join)
names = text.filter(bool)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | text,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(text | st.just("passes"), inner, max_size=2),
    max_leaves=4,
)
features = st.lists(
    st.fixed_dictionaries({"description": text, "extra": values, "passes": st.booleans()}),
    min_size=1,
    max_size=4,
)


@st.composite
def lists(draw):
    top = draw(features)
    top = draw(st.sampled_from([top, {"passes": False, "features": top, "total": 3}]))
    layout = {
        "indent": draw(st.sampled_from([None, 0, 2, "\t"])),
        "ensure_ascii": draw(st.booleans()),
        "sort_keys": draw(st.booleans()),
    }
    dumped = json.dumps(top, separators=draw(st.sampled_from([(",", ":"), (" , ", " : ")])), **layout)
    return (
        draw(st.sampled_from(["", "\ufeff", " \n"]))
        + dumped.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))
    ).encode()


@seeded
@given(lists(), st.data())
def test_a_flip_changes_one_word_and_no_other_byte(raw, data):
    before = plan.parse(raw)
    id = data.draw(st.sampled_from(list(before.items)))
    wanted = before.with_passes([id], not before[id].passes)
    flipped = plan_text.rewrite(raw, wanted)
    assert plan.parse(flipped).items == wanted.items
    place = next(n for n, (a, b) in enumerate(zip(raw, flipped, strict=False)) if a != b)
    old, new = (b"true", b"false") if before[id].passes else (b"false", b"true")
    assert flipped == raw[:place] + raw[place:].replace(old, new, 1)


@seeded
@given(lists(), features)
def test_adding_features_keeps_the_text_of_the_others(raw, more):
    before = plan.parse(raw)
    wanted = before.with_items({f"N{n}": {**data, "id": f"N{n}"} for n, data in enumerate(more)})
    grown = plan_text.rewrite(raw, wanted)
    assert plan.parse(grown).items == wanted.items and plan_text.rewrite(grown, before) == raw


@seeded
@given(lists(), st.data())
def test_a_damaged_list_is_read_or_refused_by_name(raw, data):
    cut = data.draw(st.integers(0, len(raw)))
    try:
        found = plan.parse(raw[:cut] + data.draw(st.binary(max_size=3)) + raw[cut + 1 :])
    except HarnessError as error:
        assert error.code == "list-invalid" and "feature_list.json" in error.message
    else:
        assert all(isinstance(feature["passes"], bool) for feature in found.items.values())


@seeded
@given(features, st.data())
def test_a_merge_keeps_each_side_s_flips(top, data):
    base = plan.parse(json.dumps(top).encode())
    flips = [data.draw(st.sets(st.sampled_from(list(base.items)))) for _ in range(2)]
    sides = [
        base.with_items({id: {**base.items[id], "passes": not base[id].passes} for id in ids})
        for ids in flips
    ]
    merged, conflicts = plan_text.merge_plans(base, *sides)
    assert conflicts == [] and set(plan.Difference(base, merged).flips) == flips[0] | flips[1]


@seeded
@given(
    st.lists(st.tuples(st.none() | names, text, st.lists(names, max_size=2)), max_size=3),
    st.binary(max_size=20),
)
def test_entries_come_back_whole_and_what_they_quote_stays_text(rows, free):
    quoted = entries.new("commit", "F9", "Look-alike", {"passes": ["F9"]}).render().decode()
    made = [
        entries.new("fact", feature, f"{told}\n{quoted}{told}", {"passes": ids})
        for feature, told, ids in rows
    ]
    log = log_text.append(free, made)
    found = entries.parse(log)
    assert [entry.as_json() for entry in found] == [entry.as_json() for entry in made]
    assert [(entry.feature, entry.names("passes")) for entry in found] == [(row[0], row[2]) for row in rows]
    assert all(entry.id in line for entry in made for line in entry.render().decode().splitlines())
    assert log.startswith(free) and log_text.first_lost(free, log) is None
    assert [entry.id for entry in entries.parse(log.replace(b"\n", b"\r\n"))] == [entry.id for entry in made]


def test_an_edited_entry_is_free_text():
    line = entries.new("commit", "F001", "Work", {"passes": ["F001"]}).render()
    assert entries.parse(line) and entries.parse(line.replace(b"passes: F001", b"passes: F002")) == []


@pytest.mark.slow
@seeded
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["commit", "commit", "squash", "block", "unblock", "attempt", "next"]),
            st.sampled_from("AB"),
            st.sampled_from(["", "passes", "test-change"]),
        )
    )
)
def test_the_essence_of_a_log_remembers_the_same(rows):
    log = [entries.new(kind, id, "Text", {field: [id]} if field else {}) for kind, id, field in rows]
    half = len(log) // 2
    assert vars(Memory(essence(essence(log[:half]) + log[half:]))) == vars(Memory(log))


@seeded
@given(names, st.frozensets(names.map(lambda name: record.TEST + name), min_size=1, max_size=3))
def test_evidence_comes_back_whole_from_a_file_in_its_folder(owner, lines):
    folder, _, name = record.path_of(owner).rpartition("/")
    assert folder == ".harness/evidence" and name[0] not in ".-" and len(name) < 100
    assert record.parse(name, record.render(owner, lines)) == (owner, lines)
    assert (
        owner.swapcase() == owner or record.path_of(owner.swapcase()).lower() != record.path_of(owner).lower()
    )


@seeded
@given(text)
def test_escaping_is_undone_exactly(value):
    assert unescape(escape(value, " :")) == value and escape(value, " ").isprintable()


@seeded
@given(st.lists(text | st.sampled_from(["Feature: A", "Harness-Green: old", "Signed-off-by: T"]), max_size=4))
def test_a_stamped_message_has_exactly_its_trailers(paragraphs):
    stamped = Message(
        Message("\n\n".join(["Subject", *map(visible, paragraphs)])).stamped([("Feature", "B")])
    )
    assert (stamped.subject, stamped.values("Feature"), stamped.values("Harness-Green")) == (
        "Subject",
        ["B"],
        [],
    )


@seeded
@given(
    st.lists(st.tuples(st.integers(0, 4), st.lists(st.text(max_size=80), max_size=4)), max_size=5),
    st.integers(1, 400),
)
def test_sections_never_pass_their_budget(rows, size):
    fitted = lines_within([Section(rank, lines, "more") for rank, lines in rows], size)
    assert len("\n".join(fitted).encode()) < size


def test_a_git_command_line_is_read_as_git_reads_it():
    def read(line):
        found = Invocation(line.split())
        return found.command, found.amend, found.no_verify, found.signing_key

    assert read("git -c a=b -C commit commit -qan --amen -Skey") == ("commit", True, True, "key")
    assert read("git commit -m --amend --message -n -mn -uno -- -n") == ("commit", False, False, "")
    assert read("git merge -n side") == ("merge", False, False, "")
