"""Moves each `return` out of its loops, since the body of a loop in a graph can only go on or stop.

`return x` becomes `flag = True; break`, and `if flag: return x` follows the loop.
"""

import ast
import itertools
from typing import Any

from primir._tracing.liveness import LOOPS, SCOPES, leaves_loop, own_nodes

ITERABLES = {"range", "enumerate", "reversed", "zip"}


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
    blocks = [x for x in own_nodes(loop.body) if isinstance(x, (ast.Try, ast.TryStar, ast.With, ast.Match, *LOOPS))]
    return not any(isinstance(x, ast.Return) for x in own_nodes(blocks))


class _Hoister(ast.NodeTransformer):
    def __init__(self) -> None:
        self.flags = (f"_primir_returns_{i}" for i in itertools.count())

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, (*SCOPES, ast.expr)):
            return node
        self.generic_visit(node)
        if not (isinstance(node, LOOPS) and _can_wait(node)):
            return node
        is_endless = (
            isinstance(node, ast.While) and getattr(node.test, "value", 0) is True and not leaves_loop(node.body)
        )
        found: dict[str, ast.Return] = {}
        node.body = self._with_breaks(node.body, found)
        before = [_placed(f"{flag} = False", node)[0] for flag in found]
        after = [_placed(f"if {flag}: pass", result)[0] for flag, result in found.items()]
        for branch, result in zip(after, found.values(), strict=True):
            branch.body = [result]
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


def hoist_returns(function: ast.FunctionDef) -> None:
    """In place."""
    _Hoister().generic_visit(function)
