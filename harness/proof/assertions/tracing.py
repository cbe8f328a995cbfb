"""Walks a lowered test, and the functions of its file that it calls, to list the assertions it reaches."""

from __future__ import annotations

from collections.abc import Callable

from harness.proof.assertions import statements as s
from harness.proof.assertions import terms as t
from harness.proof.assertions.statements import CALLBACK, MAY_SKIP, SWALLOWS_ALL, Check, Each, Guard, Trace
from harness.proof.assertions.tables import is_inert, truth
from harness.proof.assertions.terms import NOTHING, UNKNOWN, Ref, Scope, Statement, Term, Var, negated

# Helpers that each call the next one twice would otherwise take for ever.
_MOST_CALLS = 3000


class Frame:
    """One run through a function: what it may return, and all that it works out."""

    def __init__(self, *returned: Term) -> None:
        self.returned = list(returned)
        self.worked: list[Term] = []
        # Each `return`, `break` or `continue` that may be taken, with the guards on the way to it.
        self.exits: list[tuple[str, tuple[Guard, ...]]] = []


class Tracer:
    """One test file, and what each of its names stands for at the present step.

    Each language has a subclass, which takes a path and a source.
    """

    def __init__(self) -> None:
        self.trace = self.top_level = Trace()
        self.scope = Scope(None, self.trace)
        self.guards: tuple[Guard, ...] = ()
        self.quote: Callable[[], str] = str
        self.active: list[t.Function] = []
        self._frame = Frame()
        self._calls = 0
        self._overwritten: list[tuple[Scope, str, Var | Ref]] = []

    def names(self) -> list[str]:
        """The tests, for a commit that has no test results."""
        raise NotImplementedError

    def declared(self) -> list[str]:
        """The tests that any run of the whole file must report."""
        return self.names()

    def traces(self, name: str) -> list[Trace]:
        """What the test of this run-time name checks: several where titles repeat, none if it is unknown."""
        raise NotImplementedError

    def find(self, name: str) -> list[Trace]:
        """A name may start with a JUnit `classname` that is no group in the source, such as a browser's."""
        ungrouped = min((name.partition(border)[2] or name for border in ("::", " > ")), key=len)
        return self.traces(name) or self.traces(ungrouped)

    def claims(self, call: t.Call) -> list[Term]:
        """What a traced call asserts. Nothing, if it is no assertion."""
        raise NotImplementedError

    def is_quiet(self, callee: Term) -> bool:
        """Whether a call only prints or waits."""
        raise NotImplementedError

    def begin(self) -> Trace:
        """Starts on a test, which must not see what the one before it assigned."""
        while self._overwritten:
            scope, name, value = self._overwritten.pop()
            scope.names[name] = value
        self.trace = Trace()
        self.trace.imports = self.top_level.imports
        self.trace.file_names = self.top_level.names
        self.guards = ()
        self._frame, self.active, self._calls = Frame(), [], 0
        return self.trace

    def look_up(self, name: str) -> Var | Ref:
        holder = self.scope.holder(name)
        return holder.names[name] if holder else Ref((name,), (name,))

    def member(self, of: Term, name: str) -> Term:
        if isinstance(of, t.Import):
            return t.Import((*of.path, name))
        if isinstance(of, Ref):
            return Ref((*of.written, name), (*of.path, name))
        if isinstance(of, Var) and of.members and name in of.members.names:
            return of.members.names[name]
        return t.Attribute(of, name)

    def bind(self, target: Term | None, value: Term, declares: bool = True) -> None:
        match target:
            case t.Name():
                holder = None if declares else self.scope.holder(target.id)
                self.store(holder or self.scope, target.id, value)
            case t.Unpack():
                for key, part in zip(target.keys, target.targets, strict=True):
                    self.bind(part, self._part(value, key), declares)
            case t.Attribute(of=of, name=name):
                owner = self.look_up(of.id) if isinstance(of, t.Name) else None
                if isinstance(owner, Var) and owner.members:
                    self.store(owner.members, name, value)
                else:
                    self.alter(of, t.Pair(t.Name(name), value))
            case t.Index(of=of, key=index):
                self.alter(of, t.Pair(index if isinstance(index, t.Literal) else UNKNOWN, value))

    def _part(self, value: Term, key: int | str | None) -> Term:
        inner = t.unwrap(value)
        if value is UNKNOWN or key is None:
            return UNKNOWN
        if isinstance(key, str):
            return self.member(value, key)
        if isinstance(inner, t.List) and key < len(inner.parts):
            return inner.parts[key]
        return t.Index(value, t.Literal("number", key))

    def alter(self, place: Term, change: Term) -> None:
        """Notes a change in place, as in `expected.append(3)`, on the variable that `place` starts from."""
        attribute = ""
        while isinstance(place, (t.Attribute, t.Index)):
            attribute = place.name if isinstance(place, t.Attribute) else ""
            place = place.of
        if not isinstance(place, t.Name):
            return
        name, holder = place.id, self.scope.holder(place.id)
        before = holder.names[name] if holder else None
        if isinstance(before, Var) and before.members:
            name, holder = attribute, before.members
            before = holder.names.get(name)
        if holder and isinstance(before, Var) and not before.closure:
            self._put(holder, name, Var(name, t.Altered(before, change)))

    def store(self, scope: Scope, name: str, value: Term) -> None:
        self.trace.names.add(name)
        if isinstance(value, t.Import):
            self.trace.imports.setdefault(name, set()).add(value.path)
            self._put(scope, name, Ref((name,), value.path))
            return
        before = scope.names.get(name)
        if isinstance(before, Var) and before.value is not UNKNOWN and self._is_conditional(before):
            variable = Var(name, t.Either([before, value]))
        else:
            variable = Var(name, value)
        if isinstance(value, Var):
            variable.closure, variable.members = value.closure, value.members
        self._put(scope, name, variable)

    def _is_conditional(self, before: Var) -> bool:
        return any(all(guard is not known for known in before.guards) for guard in self.guards)

    def _put(self, scope: Scope, name: str, value: Var | Ref) -> None:
        if scope.owner is not self.trace and name in scope.names:
            self._overwritten.append((scope, name, scope.names[name]))
        if isinstance(value, Var):
            value.guards, value.owner = self.guards, scope.owner
        scope.names[name] = value

    def run(self, body: list[Statement], guard: Guard | None = None) -> bool:
        """Traces statements under a guard, and tells whether their end can be reached."""
        outer, exits = self.guards, self._frame.exits
        self.guards += (guard,) if guard else ()
        reached = True
        for statement in body:
            known, depth = len(exits), len(self.guards)
            reached = self._step(statement)
            if not reached:
                break
            for _, way in exits[known:]:
                match way[depth:]:
                    case [Guard(kind="if", on=condition)]:
                        self.guards += (Guard("if", negated(condition)),)
                    case _:
                        self.guards += (MAY_SKIP,)
        self.guards = outer
        return reached

    def _step(self, statement: Statement) -> bool:
        exits, known = self._frame.exits, len(self._frame.exits)
        if isinstance(statement, s.Quoted):
            self.quote = statement.quote
        match statement:
            case s.Bind():
                self._assign(statement)
            case s.Assert():
                self._worked(self.claim([self.value(statement.value)]))
            case s.Do():
                self._effect(statement.value)
            case s.Exit():
                self._leave(statement.how, self._worked(self.value(statement.value)))
                return False
            case s.If():
                return self._branch(statement)
            case s.Loop():
                self._loop(statement.target, self._worked(self.value(statement.table)), statement.body)
            case s.Guarded(condition=condition):
                self.run(statement.body, Guard(condition.kind, self.value(condition.on)))
            case s.Attempt():
                # An error that is raised here may be caught, but a `return` holds.
                return self.run(statement.body, statement.swallows) or len(exits) == known
            case s.MayRaise():
                self._may_raise()
            case s.Switch():
                for case in statement.cases:
                    self._step(case)
                exits[known:] = [(how, way) for how, way in exits[known:] if how != "break"]
            case s.Block():
                self.scope = Scope(self.scope, self.trace)
                reached = self.run(statement.body)
                self.scope = self.scope.parent or self.scope
                return reached
        return True

    def _assign(self, statement: s.Bind) -> None:
        target, source = statement.target, statement.value
        self.bind(target, self._worked(self.argument(source)), statement.declares)
        if target and not isinstance(target, t.Name) and not isinstance(source, t.List):
            if t.dotted(target)[0] != "self":
                self._may_raise()

    def _leave(self, how: str, value: Term) -> None:
        if how == "raise":
            self._may_raise()
        else:
            self._frame.exits.append((how, self.guards))
        if how == "return" and value is not NOTHING:
            self._frame.returned.append(value)
            if isinstance(value, (Var, Ref)) and not t.is_literal(value):
                # It may be a promise, which the runner waits for.
                self._may_raise()

    def _may_raise(self) -> None:
        self.trace.can_fail |= SWALLOWS_ALL not in self.guards

    def _effect(self, source: Term) -> None:
        done = self._worked(self.value(source))
        if isinstance(done, t.Call) and not t.closure_of(done.callee):
            self.trace.inputs.update(t.variables(*done.arguments, *done.keywords, deep=False))
            if isinstance(source, t.Call) and isinstance(source.callee, t.Attribute):
                self.alter(source.callee.of, done)

    def _worked(self, term: Term) -> Term:
        self._frame.worked.append(term)
        if not isinstance(term, (t.Claimed, t.Quiet, t.Literal, Var)) and term is not UNKNOWN:
            self.trace.steps.append(term)
        if not self.trace.can_fail and SWALLOWS_ALL not in self.guards:
            self.trace.can_fail = not is_inert(term, self.trace)
        return term

    def _branch(self, statement: s.If) -> bool:
        condition = self._worked(self.value(statement.condition))
        known = truth(condition)
        if known is not None:
            return self.run(statement.then if known else statement.otherwise)
        reached = self.run(statement.then, Guard("if", condition))
        return self.run(statement.otherwise, Guard("if", negated(condition))) or reached

    def _loop(self, target: Term | None, table: Term, body: list[Statement]) -> None:
        if table == t.List([]):
            return
        if table is not UNKNOWN and not t.is_literal(table):
            self._may_raise()
        exits = self._frame.exits
        first, known = len(self.trace.checks), len(exits)
        self.bind(target, UNKNOWN)
        self.run(body, None if table is UNKNOWN else each(target, table))
        if any(how != "continue" for how, _ in exits[known:]):
            # Leaving the loop skips the later rows, even for an assertion above the `break`.
            for check in self.trace.checks[first:]:
                check.guards += (Guard("cut-short", NOTHING),)
        exits[known:] = [(how, way) for how, way in exits[known:] if how == "return"]

    def claim(self, claims: list[Term]) -> Term:
        for claim in claims:
            if isinstance(claim, t.And):
                self.claim(claim.parts)
            elif not truth(claim):
                self.trace.checks.append(Check(claim, self.guards, self.quote, len(self.trace.steps)))
        return t.Claimed(claims)

    def values(self, sources: list[Term]) -> list[Term]:
        return list(map(self.value, sources))

    def value(self, source: Term) -> Term:
        """An expression with its names resolved. Assertions inside it go on the trace."""
        if isinstance(source, (t.Literal, t.Import)):
            return source
        if isinstance(source, (t.Name, t.Attribute)):
            found = self.argument(source)
            if closure := t.closure_of(found):
                self.call_back(closure, CALLBACK)
            return found
        if isinstance(source, t.Call):
            return self.call(source)
        if isinstance(source, t.Group):
            return self._group(source) if source.parts else source
        if isinstance(source, t.Not):
            inner = self.value(source.of)
            return t.Not(inner) if isinstance(inner, t.Not) else negated(inner)
        if isinstance(source, t.Function):
            return self.call_back(t.Closure(source, self.scope), CALLBACK)
        if isinstance(source, t.Local):
            # Its variables are known by position, so that renaming them is no change.
            self.scope = Scope(self.scope, self.trace)
            self.scope.names = {name: Ref((f"#{i}",), (f"#{i}",)) for i, name in enumerate(source.names)}
            found = self.value(source.body)
            self.scope = self.scope.parent or self.scope
            return found
        return t.rebuilt(source, self.value, self.values)

    def _group(self, source: t.Group) -> Term:
        outer, first = self.guards, self.value(source.parts[0])
        if isinstance(source, (t.And, t.Or, t.Choice)):
            self.guards += (Guard("if", first),)
        parts = [first, *map(self.value, source.parts[1:])]
        self.guards = outer
        return type(source)(**vars(source) | {"parts": parts})

    def argument(self, source: Term) -> Term:
        """As `value`, for a place where naming a function does not yet run it."""
        if isinstance(source, t.Name):
            return self.look_up(source.id)
        if isinstance(source, t.Attribute):
            return self.member(self.argument(source.of), source.name)
        if isinstance(source, t.Function):
            return Var("", closure=t.Closure(source, self.scope))
        return self.value(source)

    def call(self, source: t.Call) -> Term:
        return self.apply(self.argument(source.callee), source)

    def apply(self, callee: Term, source: t.Call) -> Term:
        if isinstance(callee, Var) and callee.closure:
            arguments = [self.argument(part) for part in source.arguments]
            keywords = self.values(source.keywords)
            named = {t.text_of(pair.key) or "": pair.value for pair in keywords if isinstance(pair, t.Pair)}
            returns = t.Returns(self.enter(callee.closure, arguments, named).returned)
            return t.Call(Var(callee.name, returns, callee.closure), arguments, keywords)
        call = t.Call(callee, self.values(source.arguments), self.values(source.keywords))
        if claims := self.claims(call):
            return self.claim(claims)
        return t.Quiet([t.List(call.arguments), t.Dict(call.keywords)]) if self.is_quiet(callee) else call

    def call_back(self, function: t.Closure, guard: Guard | None) -> Term:
        """Traces a function that other code is handed, and gives what it does as a term."""
        outer, can_fail = self.guards, self.trace.can_fail
        self.guards += (guard,) if guard else ()
        worked = self.enter(function, [], {}).worked
        self.guards = outer
        if guard is CALLBACK:
            self.trace.can_fail = can_fail
        return t.Callback([term for term in worked if term is not NOTHING])

    def enter(self, function: t.Closure, arguments: list[Term], named: dict[str, Term]) -> Frame:
        """Traces a function's body."""
        code = function.function
        self._calls += 1
        if code in self.active or self._calls > _MOST_CALLS:
            self.trace.can_fail = True
            return Frame(UNKNOWN)
        outer = self.scope, self.quote, self._frame
        self.scope = Scope(function.scope, self.trace)
        frame = self._frame = Frame()
        self.active.append(code)
        given = [function.receiver, *arguments] if function.receiver else arguments
        spread = any(isinstance(part, t.Spread) for part in given)
        for position, parameter in enumerate(code.parameters):
            target = parameter.target
            if isinstance(target, t.Spread):
                self.bind(target.of, t.List(given[position:]) if arguments else UNKNOWN)
                given = []
            elif position < len(given):
                self.bind(target, t.List(given) if spread else given[position])
            elif isinstance(target, t.Name) and target.id in named:
                self.bind(target, named[target.id])
            else:
                self.bind(target, self.argument(parameter.default))
        self.run(code.body())
        self.active.pop()
        self.scope, self.quote, self._frame = outer
        return frame


def each(target: Term | None, table: Term) -> Each:
    """The guard of a loop."""
    columns = target.targets if isinstance(target, t.Unpack) else [target]
    match columns, t.unwrap(table):
        case [_, row], t.Call(callee=Ref(path=("enumerate",)), arguments=[*_, counted]):
            return each(row, counted)
    return Each([column.id if isinstance(column, t.Name) else "" for column in columns], table)
