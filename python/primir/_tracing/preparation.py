"""Brings two kinds of statement into forms that transform.py knows.

A `try` whose handlers go on becomes the body of an `if`, since it may have to branch. `x[i] = v` first assigns to `x`,
since it may give that variable another tensor.
"""

import ast
from typing import Any

from primir._tracing.liveness import SCOPES, assigned, own_statements

RUNTIME = "<primir statements>"
"""A constant that stands for the module, until the code is compiled."""
ATTEMPT = "<primir attempt>"
"""The condition of the `if` around a `try`."""


def only_raises(statements: list[ast.stmt]) -> bool:
    jumps = any(isinstance(node, ast.Return | ast.Break | ast.Continue) for node in own_statements(statements))
    return bool(statements) and isinstance(statements[-1], ast.Raise) and not jumps


def caught_by(node: ast.stmt) -> ast.expr | None:
    """The classes of the exceptions in its body after which the program goes on."""
    classes: list[ast.expr] = []
    if isinstance(node, ast.Try):
        going_on = [handler for handler in node.handlers if not only_raises(handler.body)]
        classes = [handler.type or ast.Name("BaseException", ast.Load()) for handler in going_on]
    for item in node.items if isinstance(node, ast.With) else ():
        if isinstance(call := item.context_expr, ast.Call) and ast.unparse(call.func).split(".")[-1] == "suppress":
            classes += call.args
    return ast.Tuple(classes, ast.Load()) if classes else None


def _at(like: ast.AST, node: Any) -> Any:
    for part in ast.walk(node):
        ast.copy_location(part, like)
    return node


class _Preparer(ast.NodeTransformer):
    def __init__(self, function: ast.FunctionDef) -> None:
        declared = (node for node in own_statements(function.body) if isinstance(node, ast.Global | ast.Nonlocal))
        arguments = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
        self.variables = (assigned(function.body) | arguments) - {name for node in declared for name in node.names}

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, (*SCOPES, ast.expr)) or not isinstance(self.generic_visit(node), ast.stmt):
            return node
        assert isinstance(node, ast.stmt)
        if caught_by(node):
            return ast.copy_location(ast.If(_at(node, ast.Constant(ATTEMPT)), [node], []), node)
        targets = (
            node.targets if isinstance(node, ast.Assign) else [node.target] if isinstance(node, ast.AugAssign) else []
        )
        return [*(_at(node, _rebinding(name)) for name in sorted(self._indexed(targets))), node]

    def _indexed(self, targets: list[Any]) -> set[str]:
        names = set()
        for target in targets:
            if isinstance(target, ast.Tuple | ast.List):
                names |= self._indexed(target.elts)
            whole = target
            while isinstance(whole, ast.Subscript):
                link, whole = whole, whole.value
                if link is not target:  # `x[i][j] = v` changes `x`, even where `x[i]` is otherwise a copy.
                    link.value = ast.copy_location(_call("with_shared_parts", whole), whole)
            if whole is not target and isinstance(whole, ast.Name) and whole.id in self.variables:
                names.add(whole.id)
        return names


def _call(name: str, argument: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Constant(RUNTIME), name, ast.Load()), [argument], [])


def _rebinding(name: str) -> ast.stmt:
    return ast.Assign([ast.Name(name, ast.Store())], _call("before_item_assignment", ast.Name(name, ast.Load())))


def prepare(function: ast.FunctionDef) -> None:
    """In place."""
    _Preparer(function).generic_visit(function)
