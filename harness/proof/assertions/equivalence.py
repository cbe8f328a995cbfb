"""Decides whether two traced expressions expect the same.

What the test sets up may change and what it expects may not, so a variable is compared by its role.
"""

from __future__ import annotations

from harness.proof.assertions import terms as t
from harness.proof.assertions.likeness import Leeway, expects_error, implies, narrows
from harness.proof.assertions.statements import Trace
from harness.proof.assertions.tables import rows
from harness.proof.assertions.terms import UNKNOWN, Ref, Term, Var, is_literal, unwrap, variables

# A variable's value is compared never, where it is written-out data, or always.
SUBJECT, DATA, EXPECTED = range(3)

_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "in": "", "not in": ""}
_TIGHTENED = {("==", "==="), ("==", "is"), ("equal", "strictly equal"), ("equal", "===")}
_RESULTS = ("actual", "result", "got", "res", "out", "output", "received", "response")


def _sounds_expected(name: str) -> bool:
    name = name.lower()
    return "expect" in name or name.startswith(("want", "golden", "exp_")) or name == "exp"


def _expectedness(side: Term) -> int:
    names = [variable.name for variable in variables(side, deep=False)]
    if is_literal(side) and not names:
        return 3
    if not isinstance(side, t.Call) and any(map(_sounds_expected, names)):
        return 2
    if isinstance(side, Var) and side.name.lower() in _RESULTS:
        return -1
    return int(is_literal(side))


class Equivalence:
    """With `leeway`, it also accepts the changes that may be honest and cannot be judged."""

    def __init__(self, old: Trace, new: Trace, leeway: Leeway | None = None) -> None:
        self.old, self.new, self.leeway = old, new, leeway
        self._set_subjects()

    def _set_subjects(self, *subjects: Term) -> None:
        """The old and the new subject, once it is known what the assertion is about."""
        self._subjects = subjects
        self._inputs: list[set[Var]] = []
        self._known: dict[tuple[int, int, int], bool] = {}

    def claims(self, old: Term, new: Term) -> bool:
        """Whether the assertion or condition `new` says what `old` did."""
        self._set_subjects()
        return not self._is_faked(old, new) and self.same(old, new, DATA)

    def follows(self, old: Term, new: Term) -> bool:
        """Whether the assertion `new` says what `old` did, or more."""
        if self.claims(old, new):
            return True
        subjects = implies(old, new)
        return subjects is not None and self.claims(*subjects)

    def _is_read_another_way(self, old: t.Attribute, new: t.Attribute) -> bool:
        """As from `file.read()` to `path.read_bytes()`, where the set-up has replaced the variable."""
        if not (self.leeway and isinstance(old.of, Var) and isinstance(new.of, Var)):
            return False
        return not self.new.defines(old.of.name) and not self.old.defines(new.of.name)

    def _same_name(self, old: str | None, new: str | None) -> bool:
        return old == new or bool(self.leeway and self.leeway.is_renamed(old or "", new or ""))

    def _keywords(self, old: list[Term], new: list[Term], role: int) -> bool:
        if self._all(_by_key(old), _by_key(new), role):
            return True
        if self.leeway is None or len(old) != len(new):
            return False
        return all(self._same_keyword(a, b, role) for a, b in zip(old, new, strict=True))

    def _same_keyword(self, old: Term, new: Term, role: int) -> bool:
        if not (isinstance(old, t.Pair) and isinstance(new, t.Pair)):
            return False
        was, now = t.text_of(old.key), t.text_of(new.key)
        return was is not None and self._same_name(was, now) and self.same(old.value, new.value, role)

    def same(self, old: Term, new: Term, role: int) -> bool:
        if isinstance(old, Var) or isinstance(new, Var):
            key = (id(old), id(new), role)
            if key not in self._known:
                self._known[key] = self._variables(old, new, role)
            return self._known[key]
        if type(old) is not type(new):
            return False
        if isinstance(old, (t.Literal, t.Name, t.Import)):
            return old == new
        if isinstance(old, Ref) and isinstance(new, Ref):
            return self._references(old, new)
        if isinstance(old, t.Comparison) and isinstance(new, t.Comparison):
            return self._comparisons(old, new)
        if isinstance(old, t.Expectation) and isinstance(new, t.Expectation):
            return self._expectations(old, new)
        if isinstance(old, t.Call) and isinstance(new, t.Call):
            return (
                self.same(old.callee, new.callee, min(role, DATA))
                and self._all(old.arguments, new.arguments, role)
                and self._keywords(old.keywords, new.keywords, role)
            )
        if isinstance(old, t.Attribute) and isinstance(new, t.Attribute):
            if role == SUBJECT and old.name != new.name and self._is_read_another_way(old, new):
                return True
            return self._same_name(old.name, new.name) and self._look_ups(old, new.of, min(role, DATA))
        if isinstance(old, t.Index) and isinstance(new, t.Index):
            role = min(role, DATA)
            return self.same(old.key, new.key, role) and self._look_ups(old, new.of, role)
        if isinstance(old, t.Dict) and isinstance(new, t.Dict):
            return self._all(_by_key(old.parts), _by_key(new.parts), role)
        if isinstance(old, t.Operation) and isinstance(new, t.Operation):
            # In `abs(total - target) < 1` the expected value hides on the subject's side.
            role = max(role, DATA) if old.operator == "-" else role
            return old.operator == new.operator and self._all(old.parts, new.parts, role)
        if isinstance(old, t.Syntax) and isinstance(new, t.Syntax) and old.kind != new.kind:
            return False
        return self._all(t.parts_of(old), t.parts_of(new), role)

    def _all(self, old: list[Term], new: list[Term], role: int) -> bool:
        return len(old) == len(new) and all(self.same(a, b, role) for a, b in zip(old, new, strict=True))

    def _expectations(self, old: t.Expectation, new: t.Expectation) -> bool:
        self._set_subjects(old.subject, new.subject)
        arguments, options = new.arguments, new.options
        if expects_error(old):
            # A matcher for errors only gets stricter when it is also told the message.
            keys = [_key(option) for option in old.options]
            arguments, options = arguments[: len(old.arguments)], [o for o in options if _key(o) in keys]
            narrower = narrows(old.arguments[0], arguments[0]) if arguments else False
            if narrower or (narrower is None and self.leeway):
                arguments = [old.arguments[0], *arguments[1:]]
        return (
            old.matcher == new.matcher
            and not self._is_faked(old.subject, new.subject)
            and self.same(old.subject, new.subject, SUBJECT if old.arguments else DATA)
            and self._all(old.arguments, arguments, EXPECTED)
            and self._all(_by_key(old.options), _by_key(options), EXPECTED)
        )

    def _comparisons(self, old: t.Comparison, new: t.Comparison) -> bool:
        orders = []
        if old.operator == new.operator or (old.operator, new.operator) in _TIGHTENED:
            orders.append((new.left, new.right))
        if _MIRRORED.get(old.operator, old.operator) == new.operator:
            orders.append((new.right, new.left))
        lead = _expectedness(old.left) - _expectedness(old.right)
        subject, expected = old.left, old.right
        if lead > 0 or (lead == 0 and old.operator in ("in", "not in")):
            subject, expected = expected, subject
            orders = [(right, left) for left, right in orders]
        # Of two objects that must differ, neither is the expected value.
        role = DATA if lead == 0 and old.operator in ("!=", "!==", "is not") else EXPECTED
        for new_subject, new_expected in orders:
            if not self._subjects:
                self._set_subjects(subject, new_subject)
            if (
                not self._is_faked(subject, new_subject)
                and self.same(subject, new_subject, SUBJECT)
                and self.same(expected, new_expected, role)
            ):
                return True
        return False

    def _is_faked(self, old: Term, new: Term) -> bool:
        """Whether a result that the code gave is now written out, as in `result = 3`."""
        if not isinstance(new, Var) or not new.literal or is_literal(old) or new in self.new.inputs:
            return False
        inner = unwrap(new)
        # An empty container is there to be filled by the code under test.
        filled = isinstance(inner, (t.List, t.Dict, t.Set, t.Operation)) and bool(inner.parts)
        return filled or isinstance(inner, t.Literal)

    def _look_ups(self, old: t.Attribute | t.Index, table: Term, role: int) -> bool:
        """Whether `old` gives the same when it reads from the new `table`."""
        return self._keeps_entry(old, table, role) or self.same(old.of, table, role)

    def _keeps_entry(self, old: t.Attribute | t.Index, table: Term, role: int) -> bool:
        """Where one entry of a written-out table is read, the table is free to grow."""
        before, after = rows(old.of), rows(table)
        compared = role or (isinstance(old.of, Var) and _sounds_expected(old.of.name))
        name = old.name if isinstance(old, t.Attribute) else None
        if not (compared and before and after and is_literal(old.of)) or name == "length":
            return False
        if not isinstance(before[0], t.Pair):
            return self._all(before, after[: len(before)], role)
        key = old.key if isinstance(old, t.Index) else t.string(old.name)
        read = [pair for pair in before if isinstance(pair, t.Pair) and pair.key == key]
        if not read and name not in (None, "get"):
            return False
        return all(any(self.same(pair, other, DATA) for other in after) for pair in read or before)

    def _variables(self, old: Term, new: Term, role: int) -> bool:
        if self.leeway and (_is_elsewhere(old, new) or _is_elsewhere(new, old)):
            return True
        if not isinstance(old, Var):
            return isinstance(new, Var) and new.value is not UNKNOWN and self.same(old, new.value, role)
        if not isinstance(new, Var):
            moved = isinstance(new, Ref) and new.written[-1] == old.name
            if moved and not self._is_compared(old, role):
                return True
            return old.value is not UNKNOWN and self.same(old.value, new, role)
        renamed = not self.new.defines(old.name) or not self.old.defines(new.name)
        if old.name != new.name and not renamed:
            if isinstance(old.value, Var) or isinstance(new.value, Var):
                # A helper's parameter stands for the caller's variable.
                first, second = (old.value, new) if isinstance(old.value, Var) else (old, new.value)
                return self.same(first, second, role)
            return self.same(old.value, new.value, role)
        if not self._is_compared(old, role) or self._are_inputs(old, new):
            return True
        if old.value is UNKNOWN or new.value is UNKNOWN:
            return isinstance(unwrap(old), Var) and isinstance(unwrap(new), Var)
        return self.same(old.value, new.value, EXPECTED)

    @staticmethod
    def _is_compared(variable: Var, role: int) -> bool:
        if isinstance(variable.value, (t.Comparison, t.And, t.Not)):
            # As in `ok = total == 3`, which is the assertion itself.
            return True
        return role == EXPECTED or (role == DATA and variable.literal) or _sounds_expected(variable.name)

    def _are_inputs(self, old: Var, new: Var) -> bool:
        """A value that goes into the code and is expected back is set-up: `assert load(save(x)) == x`."""
        if _sounds_expected(old.name):
            return False
        if not self._inputs:
            was, now = self._subjects or (UNKNOWN, UNKNOWN)
            self._inputs = [_inputs(self.old, was), _inputs(self.new, now)]
        before, after = self._inputs
        return old in before and new in after

    def _references(self, old: Ref, new: Ref) -> bool:
        if old.written == new.written or old.path == new.path:
            return True
        moved = _lacks_import(old, self.old, self.new) or _lacks_import(new, self.new, self.old)
        if old.path[-1] == new.path[-1]:
            return moved or (len(old.path) == len(new.path) and all(map(self._same_name, old.path, new.path)))
        return self._same_name(old.path[-1], new.path[-1])


def _is_elsewhere(helper: Term, other: Term) -> bool:
    """Whether a function of the test's file is, in the other version, one of that name in another file."""
    is_helper = isinstance(helper, Var) and helper.closure is not None
    return is_helper and isinstance(other, Ref) and t.dotted(helper) == other.written[-1:]


def _lacks_import(reference: Ref, own: Trace, other: Trace) -> bool:
    """Whether the other version of the file does not import the reference from where its own does."""
    name = reference.written[0]
    return bool(own.imports.get(name, set()) - other.imports.get(name, set()))


def _inputs(trace: Trace, subject: Term) -> set[Var]:
    """In `abs(total - target)`, an operand is no input but the expected value."""
    inner = subject
    while isinstance(inner, t.Call) and len(inner.arguments) == 1:
        inner = inner.arguments[0]
    operands = inner.parts if isinstance(inner, t.Operation) and inner.operator == "-" else []
    return trace.inputs | {found for found in variables(subject) if found not in operands}


def _key(entry: Term) -> Term:
    return entry.key if isinstance(entry, t.Pair) else entry


def _by_key(entries: list[Term]) -> list[Term]:
    if any(t.text_of(_key(entry)) is None for entry in entries):
        return entries
    return sorted(entries, key=lambda entry: t.text_of(_key(entry)) or "")
