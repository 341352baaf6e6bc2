"""Which variables a piece of Python assigns, and which it may read before it assigns them."""

import ast
from collections.abc import Iterable, Iterator
from typing import Any

Names = frozenset[str]
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
SCOPES = (*FUNCTIONS, ast.ClassDef)
LOOPS = (ast.For, ast.While)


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


def own_statements(statements: Iterable[ast.AST], skip: tuple[type, ...] = ()) -> Iterator[ast.AST]:
    """As `own_nodes`, without entering expressions."""
    pending, closed = list(statements), {*SCOPES, *skip}
    while pending:
        yield (node := pending.pop())
        if isinstance(node, ast.stmt | ast.ExceptHandler | ast.match_case) and type(node) not in closed:
            for field in ("body", "orelse", "finalbody", "handlers", "cases"):
                pending += getattr(node, field, ())


def leaves_loop(statements: list[ast.stmt]) -> bool:
    """Whether a break or a continue in them belongs to a loop around them."""
    return any(
        isinstance(node, ast.Break | ast.Continue) or (isinstance(node, LOOPS) and leaves_loop(node.orelse))
        for node in own_statements(statements, LOOPS)
    )


def assigned(nodes: Iterable[ast.AST]) -> Names:
    names = set()
    for node in own_nodes(nodes):
        if isinstance(node, ast.Name):
            if not isinstance(node.ctx, ast.Load):
                names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(name := getattr(node, "name", None) or getattr(node, "rest", None), str):
            names.add(name)
    return frozenset(names)


def read(nodes: Iterable[ast.AST]) -> Names:
    names, pending = set(), list(nodes)
    while pending:
        node = pending.pop()
        if type(node) is ast.Name:
            if type(node.ctx) is not ast.Store:
                names.add(node.id)
            continue
        if type(node) is ast.AugAssign and isinstance(node.target, ast.Name):
            names.add(node.target.id)
        pending += children(node)
    return frozenset(names)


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
