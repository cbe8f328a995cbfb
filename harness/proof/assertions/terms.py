"""Expressions in the form that every language is lowered to, with nothing left of their formatting.

Lowering turns source into terms. Tracing then replaces each `Name` in them by a `Var` or a `Ref`.
They are plain classes because Git hooks load them, and importing `dataclasses` would slow the commit.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cache, reduce


class Node:
    """It equals another node of its class that has the same fields."""

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)


class Statement(Node):
    """One step of a function's body."""


class Term:
    """An `Expression`, which equals another with the same fields, or a `Function`, `Var` or `Ref`."""


class Expression(Term, Node):
    pass


class Literal(Expression):
    def __init__(self, type: str, value: object) -> None:
        self.type, self.value = type, value


class Name(Expression):
    def __init__(self, id: str) -> None:
        self.id = id


class Import(Expression):
    def __init__(self, path: tuple[str, ...]) -> None:
        self.path = path


class Attribute(Expression):
    def __init__(self, of: Term, name: str) -> None:
        self.of, self.name = of, name


class Index(Expression):
    def __init__(self, of: Term, key: Term) -> None:
        self.of, self.key = of, key


class Call(Expression):
    def __init__(self, callee: Term, arguments: list[Term], keywords: list[Term]) -> None:
        self.callee, self.arguments, self.keywords = callee, arguments, keywords


class Pair(Expression):
    def __init__(self, key: Term, value: Term) -> None:
        self.key, self.value = key, value


class Spread(Expression):
    def __init__(self, of: Term) -> None:
        self.of = of


class Not(Expression):
    def __init__(self, of: Term) -> None:
        self.of = of


class Comparison(Expression):
    def __init__(self, operator: str, left: Term, right: Term) -> None:
        self.operator, self.left, self.right = operator, left, right


class Expectation(Expression):
    """An assertion that is no plain comparison, such as `expect(subject).toContain(argument)`."""

    def __init__(self, matcher: str, subject: Term, arguments: list[Term], options: list[Term]) -> None:
        self.matcher, self.subject, self.arguments, self.options = matcher, subject, arguments, options


class Altered(Expression):
    """A value after a change in place, such as `expected.append(3)`."""

    def __init__(self, before: Term, change: Term) -> None:
        self.before, self.change = before, change


class Unpack(Expression):
    """Several targets at once. Each takes a position or a member of the value, or None if that is unclear."""

    def __init__(self, keys: list[int | str | None], targets: list[Term]) -> None:
        self.keys, self.targets = keys, targets


class Local(Expression):
    """An expression with variables of its own, such as a comprehension."""

    def __init__(self, names: list[str], body: Term) -> None:
        self.names, self.body = names, body


class Group(Expression):
    """An expression that has any number of parts."""

    def __init__(self, parts: list[Term]) -> None:
        self.parts = parts


class Operation(Group):
    def __init__(self, parts: list[Term], operator: str) -> None:
        self.parts, self.operator = parts, operator


class Syntax(Group):
    """Anything that needs no class of its own, as it is only compared part by part."""

    def __init__(self, parts: list[Term], kind: str) -> None:
        self.parts, self.kind = parts, kind


class List(Group):
    """A list, a tuple or an array."""


class Set(Group):
    pass


class Dict(Group):
    """Each part is a `Pair` or a `Spread`."""


class Text(Group):
    """A string with values filled in."""


class And(Group):
    pass


class Or(Group):
    pass


class Choice(Group):
    """A condition, and then the two values that it chooses between."""


class Either(Group):
    """The values that a variable may have after a conditional assignment."""


class Returns(Group):
    """The values that a function of this file may return."""


class Claimed(Group):
    """What is left of an assertion once its claims are on the trace."""


class Quiet(Group):
    """The arguments of a call that only prints or waits."""


class Callback(Group):
    """All that a function works out when other code is handed it."""


UNKNOWN = Syntax([], "unknown")
FAIL = Syntax([], "fail")
NOTHING = Literal("none", None)


class Parameter(Node):
    def __init__(self, target: Term, default: Term = UNKNOWN) -> None:
        self.target, self.default = target, default


class Function(Term):
    """The body is lowered on first use, because most are never asked for."""

    def __init__(self, parameters: list[Parameter], lower: Callable[[], list[Statement]]) -> None:
        self.parameters = parameters
        self.body = cache(lower)


class Scope:
    """`owner` is the trace, of a test or of the file's top level, that its variables belong to."""

    def __init__(self, parent: Scope | None, owner: object) -> None:
        self.parent = parent
        self.owner = owner
        self.names: dict[str, Var | Ref] = {}

    def holder(self, name: str) -> Scope | None:
        scope: Scope | None = self
        while scope and name not in scope.names:
            scope = scope.parent
        return scope


class Closure:
    """A method's `receiver` is its first argument."""

    def __init__(self, function: Function, scope: Scope, receiver: Var | None = None) -> None:
        self.function, self.scope, self.receiver = function, scope, receiver


class Var(Term):
    """One value of a variable. Assigning to the name again makes a new one."""

    def __init__(self, name: str, value: Term = UNKNOWN, closure: Closure | None = None) -> None:
        self.name = name
        self.value = value
        self.closure = closure
        self.literal = is_literal(value)
        self.guards: tuple[Node, ...] = ()
        self.owner: object = None
        self.members: Scope | None = None
        # The rows are kept once read, or `x = x + x` would double the work on each line.
        self.rows: list[Term] | None = None
        self.rows_are_read = False


class Ref(Term):
    """Something from outside the file: `written` as the test spells it, `path` as its import does."""

    def __init__(self, written: tuple[str, ...], path: tuple[str, ...]) -> None:
        self.written = written
        self.path = path


def string(value: str) -> Literal:
    return Literal("str", value)


def text_of(term: Term | None) -> str | None:
    """None unless the term is a literal string."""
    return str(term.value) if isinstance(term, Literal) and term.type == "str" else None


def joined(pieces: Iterable[Term]) -> Term:
    """A string from its pieces, which is the same wherever the source cut its literal text."""
    merged: list[Term] = []
    for piece in pieces:
        text = text_of(piece)
        if text and merged and (before := text_of(merged[-1])):
            merged[-1] = string(before + text)
        elif text != "":
            merged.append(piece)
    return (merged or [string("")])[0] if all(map(text_of, merged)) else Text(merged)


def flattened(group: type[Group], operands: Iterable[Term]) -> Term:
    """`a and (b and c)` is the same as `(a and b) and c`."""
    return group([one for part in operands for one in (part.parts if isinstance(part, group) else [part])])


_OPPOSITE = {"in": "not in", "is": "is not", "==": "!=", "===": "!=="}
_OPPOSITE.update({second: first for first, second in _OPPOSITE.items()})


def negated(term: Term) -> Term:
    if isinstance(term, Comparison) and term.operator in _OPPOSITE:
        return Comparison(_OPPOSITE[term.operator], term.left, term.right)
    return term.of if isinstance(term, Not) else Not(term)


def parts_of(term: Term) -> list[Term]:
    """The terms directly inside a traced expression, in the order of its fields."""
    if isinstance(term, Group):
        return term.parts
    found: list[Term] = []
    for field in vars(term).values() if isinstance(term, Expression) else ():
        if isinstance(field, Term):
            found.append(field)
        elif isinstance(field, list):
            found += field
    return found


def rebuilt(term: Term, one: Callable[[Term], Term], several: Callable[[list[Term]], list[Term]]) -> Term:
    """A copy of an expression, with its terms put through `one`, and its lists of them through `several`."""
    fields = dict(vars(term))
    for name, field in fields.items():
        if isinstance(field, (Term, list)):
            fields[name] = one(field) if isinstance(field, Term) else several(field)
    return type(term)(**fields)


_DATA = (List, Dict, Set, Pair, Operation, Not, Text, Spread, Either, Returns, Index)


def is_literal(term: Term) -> bool:
    """Whether this is data written out in the file, with no call to work it out."""
    if isinstance(term, Literal):
        return True
    if isinstance(term, Var):
        return term.literal
    if isinstance(term, Ref):
        return term.path[-1].isupper()
    if isinstance(term, Altered):
        return is_literal(term.before)
    return isinstance(term, _DATA) and all(map(is_literal, parts_of(term)))


def closure_of(term: Term) -> Closure | None:
    """The function of this file that a traced term stands for."""
    return term.closure if isinstance(term, Var) else None


def unwrap(term: Term) -> Term:
    while isinstance(term, Var) and term.value is not UNKNOWN:
        term = term.value
    return term


def dotted(term: Term) -> tuple[str, ...]:
    """The names along `a.b(…).c`, with an import's own name in place of its alias."""
    names: list[str] = []
    while isinstance(term, (Attribute, Call)):
        if isinstance(term, Attribute):
            names.insert(0, term.name)
            term = term.of
        else:
            term = term.callee
    if isinstance(term, (Ref, Import)):
        return (*term.path, *names)
    return (term.name if isinstance(term, Var) else term.id if isinstance(term, Name) else "", *names)


def chained(root: Term, names: Iterable[str]) -> Term:
    """`root.a.b`, from the names after the root."""
    return reduce(Attribute, names, root)


def within(terms: Iterable[Term], deep: bool = True) -> Iterator[Term]:
    """These terms and all inside them, each once. If `deep`, also those in the values of their variables."""
    seen = set()
    stack = list(terms)
    while stack:
        term = stack.pop()
        if id(term) in seen:
            continue
        seen.add(id(term))
        yield term
        if isinstance(term, Var):
            stack += [term.value] if deep else []
        elif not isinstance(term, (Literal, Ref)):
            stack += parts_of(term)


def variables(*terms: Term, deep: bool = True) -> Iterator[Var]:
    """The variables in the terms and, if `deep`, those that their values came from."""
    return (term for term in within(terms, deep) if isinstance(term, Var))
