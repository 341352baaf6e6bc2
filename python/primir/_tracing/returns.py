"""Moves each `return` out of its loops, since the body of a loop in a graph can only go on or stop.

`return x` becomes `flag = True; break`, and `if flag: return x` follows the loop. Returns that lie deep in
an `if` move out the same way if there are many, since what follows is traced once for each path that gets there.
"""

import ast
import itertools
from collections.abc import Iterator
from typing import Any

from primir._tracing.liveness import LOOPS, Names, assigned, blocks_of, leaves_loop, own_statements, read

ITERABLES = {"range", "enumerate", "reversed", "zip"}
_MAX_PATHS = 8


def _placed(source: str, like: ast.stmt) -> list[Any]:
    module = ast.parse(source)
    for node in ast.walk(module):
        ast.copy_location(node, like)
    return module.body


def _can_wait(loop: ast.For | ast.While) -> bool:
    """Whether the results would be the same after the loop, when its `with` blocks and generators have ended."""
    is_call = isinstance(loop, ast.For) and isinstance(loop.iter, ast.Call)
    if loop.orelse or (is_call and getattr(loop.iter.func, "id", "") not in ITERABLES):  # type: ignore[union-attr]
        return False
    blocks = [
        x for x in own_statements(loop.body) if isinstance(x, (ast.Try, ast.TryStar, ast.With, ast.Match, *LOOPS))
    ]
    return not any(isinstance(x, ast.Return) for x in own_statements(blocks))


def _returning(found: dict[str, ast.Return]) -> list[Any]:
    branches = [_placed(f"if {flag}: pass", result)[0] for flag, result in found.items()]
    for branch, result in zip(branches, found.values(), strict=True):
        branch.body = [result]
    return branches


class _Hoister:
    def __init__(self) -> None:
        self.flags = (f"_primir_returns_{i}" for i in itertools.count())

    def block(self, statements: list[ast.stmt]) -> None:
        statements[:] = [new for node in statements for new in self._statement(node)]

    def _statement(self, node: ast.stmt) -> list[ast.stmt]:
        for block in blocks_of(node):
            self.block(block)
        if not (isinstance(node, LOOPS) and _can_wait(node)):
            return [node]
        is_endless = (
            isinstance(node, ast.While) and getattr(node.test, "value", 0) is True and not leaves_loop(node.body)
        )
        found: dict[str, ast.Return] = {}
        node.body = self._with_breaks(node.body, found)
        before = [_placed(f"{flag} = False", node)[0] for flag in found]
        after = _returning(found)
        if is_endless and after:
            after[-1] = after[-1].body[0]
        return [*before, node, *after]

    def _with_breaks(self, statements: list[ast.stmt], found: dict[str, ast.Return]) -> list[ast.stmt]:
        result = []
        for node in statements:
            if isinstance(node, ast.If):
                node.body, node.orelse = self._with_breaks(node.body, found), self._with_breaks(node.orelse, found)
            if isinstance(node, ast.Return):
                found[flag := next(self.flags)] = node
                result += _placed(f"{flag} = True; break", node)
            else:
                result.append(node)
        return result


def _returns(statements: list[ast.stmt]) -> bool:
    return any(isinstance(node, ast.Return) for node in own_statements(statements))


def _paths_through(statements: list[ast.stmt]) -> int:
    """How often what follows them is traced, at most."""
    count = 1
    for node in statements:
        if isinstance(node, ast.Return | ast.Raise):
            return 0
        if isinstance(node, ast.If) and _returns([node]):
            count *= _paths_through(node.body) + _paths_through(node.orelse)
    return count


def _only_ifs_return(statements: list[ast.stmt]) -> bool:
    return all(
        _only_ifs_return(node.body + node.orelse) if isinstance(node, ast.If) else not _returns([node])
        for node in statements
        if not isinstance(node, ast.Return)
    )


def _with_flags(statements: list[ast.stmt], found: dict[str, ast.Return], flags: Iterator[str]) -> list[ast.stmt]:
    for i, node in enumerate(statements):
        if isinstance(node, ast.Return):
            found[flag := next(flags)] = node
            return [*statements[:i], *_placed(f"{flag} = True", node)]
        if isinstance(node, ast.If) and _returns([node]):
            earlier = len(found)
            node.body, node.orelse = _with_flags(node.body, found, flags), _with_flags(node.orelse, found, flags)
            if not statements[i + 1 :]:
                break
            [rest] = _placed(f"if not ({' or '.join(list(found)[earlier:])}): pass", node)
            rest.body = _with_flags(statements[i + 1 :], found, flags)
            return [*statements[: i + 1], rest]
    return statements


def _with_shallow_returns(statements: list[ast.stmt], bound: Names, flags: Iterator[str]) -> list[ast.stmt]:
    result: list[ast.stmt] = []
    for i, node in enumerate(statements):
        # The paths now meet before they return, so whatever is read afterwards must have a value on all.
        later = read([*statements[i + 1 :], *(x for x in own_statements([node]) if isinstance(x, ast.Return))])
        if _paths_through([node]) > 1 and _only_ifs_return([node]) and assigned([node]) & later <= bound:
            found: dict[str, ast.Return] = {}
            flagged = _with_flags([node], found, flags)
            result += [*(_placed(f"{flag} = False", node)[0] for flag in found), *flagged, *_returning(found)]
        else:
            result.append(node)
        bound |= assigned([node]) if isinstance(node, ast.Assign | ast.AugAssign) else frozenset()
    return result


def hoist_returns(function: ast.FunctionDef) -> None:
    """In place."""
    hoister = _Hoister()
    hoister.block(function.body)
    if _paths_through(function.body[:-1]) > _MAX_PATHS:
        arguments = frozenset(node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg))
        function.body = _with_shallow_returns(function.body, arguments, hoister.flags)
