"""Finds the lists that a function fills while only one variable refers to them.

Such a list can be replaced by a longer one, which a branch or a loop then carries like any other value.
"""

import ast
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from primir._tracing.liveness import COMPOUND, assigned, blocks_of, children, own_statements, read, usages


def _growth(node: ast.AST) -> tuple[str, ast.expr] | None:
    """The variable and a list of the new items, for `items.append(x)`, `items.extend([x])` and `items += [x]`."""
    owner: ast.expr
    if isinstance(node, ast.AugAssign) and isinstance(node.op, ast.Add):
        owner, added = node.target, node.value
    elif isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call) and len(call.args) == 1:
        if not isinstance(call.func, ast.Attribute) or call.func.attr not in ("append", "extend") or call.keywords:
            return None
        owner = call.func.value
        added = ast.List(call.args, ast.Load()) if call.func.attr == "append" else call.args[0]
    else:
        return None
    return (owner.id, added) if isinstance(owner, ast.Name) and isinstance(added, ast.List) else None


def _new_lists(target: Any, value: Any) -> Iterator[str]:
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple) and len(target.elts) == len(value.elts):
        for pair in zip(target.elts, value.elts, strict=True):
            yield from _new_lists(*pair)
    is_call = isinstance(value, ast.Call) and getattr(value.func, "id", "") == "list"
    if isinstance(target, ast.Name) and (is_call or isinstance(value, ast.List | ast.ListComp)):
        yield target.id


def _only_looks(user: Any, name: ast.AST) -> bool:
    if isinstance(user, ast.Subscript):
        return isinstance(user.ctx, ast.Load)
    if isinstance(user, ast.Call):
        return getattr(user.func, "id", "") == "len"
    return isinstance(user, ast.If | ast.IfExp | ast.While | ast.UnaryOp) and getattr(user, "test", name) is name


def _may_share(node: ast.AST, name: str) -> bool:
    """Whether it may keep the list elsewhere, or give the variable another."""
    if (growth := _growth(node)) is not None and growth[0] == name:
        node = growth[1]
    if isinstance(node, ast.stmt) and type(node) not in COMPOUND and name not in read([node]) | assigned([node]):
        return False
    return any(
        not _only_looks(node, part) if isinstance(part, ast.Name) and part.id == name else _may_share(part, name)
        for part in children(node)
    )


def growing_statements(function: ast.FunctionDef) -> dict[ast.AST, tuple[str, ast.expr]]:
    """Each with its variable and a list of what it adds."""
    statements: list[Any] = list(own_statements(function.body))
    growths = {node: growth for node in statements if (growth := _growth(node)) is not None}
    if not growths:
        return {}
    seen_by_closures = {name for usage in usages(function.body) for name in usage.captured}
    found: dict[ast.AST, tuple[str, ast.expr]] = {}
    for block in [function.body, *(block for node in statements for block in blocks_of(node))]:
        for i, node in enumerate(block):
            targets = node.targets if isinstance(node, ast.Assign) else [getattr(node, "target", None)]
            if not isinstance(node, ast.Assign | ast.AnnAssign) or len(targets) > 1:
                continue
            for name in set(_new_lists(targets[0], node.value)) - seen_by_closures:
                for later in takewhile(lambda x, name=name: not _may_share(x, name), block[i + 1 :]):  # type: ignore[misc]
                    found |= {x: growths[x] for x in own_statements([later]) if x in growths and growths[x][0] == name}
    return found
