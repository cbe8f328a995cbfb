"""The short cuts for a long log give what the plain definitions give."""

import random
from collections import Counter

import pytest

from harness.model import entries, log_text


def plain_surplus(log, other, repeats):
    def key(line):
        return line.rstrip().removeprefix(b"\xef\xbb\xbf")

    stock, found = Counter(map(key, log_text.terminated(other).split(b"\n"))), []
    for line in log_text.terminated(log).split(b"\n")[:-1]:
        if not stock[key(line)]:
            found.append(line + b"\n")
        elif repeats and not key(line).startswith(entries.MARK):
            stock[key(line)] -= 1
    return b"".join(found)


@pytest.mark.parametrize("repeats", [True, False])
def test_surplus_is_the_same_however_much_two_logs_share(repeats):
    rng = random.Random(1)
    pool = [b"[v1:%012x]   line %d" % (number // 3, number) for number in range(900)]
    pool += [
        b"",
        b" ",
        b"free",
        b"free\r",
        b"\xef\xbb\xbffree",
        b"free text",
        pool[0] + b" ",
        pool[1][:-1],
    ] * 30
    for _ in range(400):
        shared = rng.choices(pool, k=rng.choice([0, 3, 500]))
        sides = [[*shared, *rng.choices(pool, k=rng.choice([1, 4, 300]))] for _ in range(2)]
        if rng.random() < 0.3:
            sides[0][rng.randrange(len(sides[0]))] = rng.choice(pool)
        log, other = (b"\n".join([*side, b"end %d" % number]) for number, side in enumerate(sides))
        assert log_text.surplus(log, other, repeats) == plain_surplus(log, other, repeats)


def test_no_entry_or_free_text_is_lost_between_the_pieces_of_a_long_log():
    written = [entries.new("fact", "F1", f"Café {number}\nmore", {"a": "b"}) for number in range(3000)]
    log = b"\xef\xbb\xbf" + b"".join(entry.render() + b"free\n" for entry in written)
    assert [entry.render() for entry in entries.parse(log)] == [entry.render() for entry in written]
    assert log_text.free_text(log) == "\n".join(["free"] * 3000)
