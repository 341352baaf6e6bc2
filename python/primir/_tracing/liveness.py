"""Which variables a piece of Python assigns, and which it may read before it assigns them."""

import ast
from collections.abc import Iterable, Iterator
from typing import Any

Names = frozenset[str]
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
SCOPES = (*FUNCTIONS, ast.ClassDef)
LOOPS = (ast.For, ast.While)
COMPOUND = {*LOOPS, ast.If, ast.With, ast.Try, ast.TryStar, ast.ExceptHandler, ast.Match, ast.match_case}
_LATER = {*SCOPES, ast.GeneratorExp}
_NAMING = {ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.MatchAs, ast.MatchStar, ast.MatchMapping}


def children(node: ast.AST) -> list[Any]:
    """As `ast.iter_child_nodes`, but quicker, and without the contexts of names."""
    found: list[Any] = []
    if type(node) is not ast.Name and type(node) is not ast.Constant:
        for value in vars(node).values():
            if type(value) is list:
                found += [item for item in value if isinstance(item, ast.AST)]
            elif type(value) is not int and isinstance(value, ast.AST) and value._fields:
                found.append(value)
    return found


def own_nodes(nodes: Iterable[ast.AST], skip: tuple[type, ...] = ()) -> Iterator[ast.AST]:
    """The nodes of this scope. Those of the classes in `skip` are given, but not entered."""
    pending, closed = list(nodes), {*SCOPES, *skip, ast.Name, ast.Constant}
    while pending:
        yield (node := pending.pop())
        if type(node) is ast.comprehension:
            pending += [node.iter, *node.ifs]
        elif type(node) not in closed:
            pending += children(node)


def blocks_of(node: Any) -> list[list[ast.stmt]]:
    """The lists of statements that a statement of this scope holds."""
    kind = type(node)
    if kind not in COMPOUND:
        return []
    if kind is ast.If or kind in LOOPS:
        return [node.body, node.orelse]
    holders = [node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())]
    return [getattr(x, field) for x in holders for field in ("body", "orelse", "finalbody") if hasattr(x, field)]


def own_statements(statements: Iterable[ast.AST], skip: tuple[type, ...] = ()) -> Iterator[ast.AST]:
    """As `own_nodes`, without entering expressions."""
    pending = list(statements)
    while pending:
        yield (node := pending.pop())
        if type(node) in COMPOUND and type(node) not in skip:
            for block in blocks_of(node):
                pending += block


def leaves_loop(statements: list[ast.stmt]) -> bool:
    """Whether a break or a continue in them belongs to a loop around them."""
    return any(
        isinstance(node, ast.Break | ast.Continue) or (isinstance(node, LOOPS) and leaves_loop(node.orelse))
        for node in own_statements(statements, LOOPS)
    )


class Usage:
    """What some code does with variables."""

    __slots__ = ("assigned", "captured", "has_walrus", "read")

    def __init__(self) -> None:
        self.read: set[str] = set()
        self.assigned: set[str] = set()
        self.captured: set[str] = set()
        """What inner functions and generators read, which may happen at any later time."""
        self.has_walrus = False

    def add(self, node: Any) -> None:
        kind = type(node)
        while kind is ast.Attribute:
            kind = type(node := node.value)
        if kind is ast.Name:
            context = type(node.ctx)
            if context is not ast.Store:
                self.read.add(node.id)
            if context is not ast.Load:
                self.assigned.add(node.id)
        elif kind is ast.Call:
            self.add(node.func)
            for argument in node.args:
                self.add(argument)
            for keyword in node.keywords:
                self.add(keyword.value)
        elif kind is not ast.Constant:
            self._add_parts(node, kind)

    def _add_parts(self, node: Any, kind: type) -> None:
        inner = Usage() if kind in _LATER else self
        for part in children(node):
            if kind is ast.comprehension and part is node.target:
                self.read |= read([part])
            else:
                inner.add(part)
        if inner is not self:
            self.read |= inner.read
            self.captured |= inner.read
            if kind is ast.GeneratorExp:
                self.assigned |= inner.assigned
            self.has_walrus |= inner.has_walrus
        if kind is ast.NamedExpr:
            self.has_walrus = True
        elif kind is ast.AugAssign and type(node.target) is ast.Name:
            self.read.add(node.target.id)
        elif kind is ast.alias:
            self.assigned.add(node.asname or node.name.partition(".")[0])
        elif kind in _NAMING and (name := node.rest if kind is ast.MatchMapping else node.name):
            self.assigned.add(name)


def usages(nodes: Iterable[Any]) -> list[Usage]:
    """One for each simple statement and each head of another. Those keep it, so every expression is walked once."""
    found, pending = [], list(nodes)
    while pending:
        node = pending.pop()
        if (kept := getattr(node, "_usage", None)) is not None:
            found.append(kept)
        elif type(node) in COMPOUND:
            pending += children(node)
            if type(node) is ast.ExceptHandler and node.name:
                pending.append(ast.Name(node.name, ast.Store()))
        else:
            node._usage = usage = Usage()
            usage.add(node)
            found.append(usage)
    return found


def assigned(nodes: Iterable[ast.AST]) -> Names:
    return frozenset().union(*[usage.assigned for usage in usages(nodes)])


def read(nodes: Iterable[ast.AST]) -> Names:
    return frozenset().union(*[usage.read for usage in usages(nodes)])


def live_before(statements: list[ast.stmt], after: Names, at_jump: Names) -> Names:
    """What may be read from here on, given what is read `after` the statements and after a break or a continue."""
    live = after
    for statement in reversed(statements):
        if isinstance(statement, ast.If):
            branches = live_before(statement.body, live, at_jump) | live_before(statement.orelse, live, at_jump)
            live = read([statement.test]) | branches
        elif isinstance(statement, ast.While | ast.For):
            live = live_in_loop(statement, live | at_jump)
        elif isinstance(statement, ast.Break | ast.Continue):
            live = at_jump
        elif isinstance(statement, ast.Assign):
            live = (live - assigned(statement.targets)) | read([statement])
        else:
            live |= read([statement]) | (
                at_jump if hasattr(statement, "body") or hasattr(statement, "cases") else set()
            )
    return live


def live_in_loop(loop: ast.While | ast.For, after: Names) -> Names:
    """What may be read from the start of any trip on."""
    head = read([loop.test if isinstance(loop, ast.While) else loop.iter, *loop.orelse])
    body = live_before(loop.body, frozenset(), frozenset())
    return after | head | (body - assigned([loop.target]) if isinstance(loop, ast.For) else body)
