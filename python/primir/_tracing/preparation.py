"""Brings some statements into forms that transform.py knows.

A `try` whose handlers go on becomes the body of an `if`, since it may have to branch. `x[i] = v` first assigns to `x`,
since it may give that variable another tensor. So does `items.append(x)` to `items`, if no other refers to the list.
"""

import ast
import functools
from typing import Any

from primir._tracing.liveness import assigned, blocks_of, children, own_statements
from primir._tracing.own_lists import growing_statements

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
        classes = [handler.type or placed(handler, ast.Name("BaseException", ast.Load())) for handler in going_on]
    for item in node.items if isinstance(node, ast.With) else ():
        if isinstance(call := item.context_expr, ast.Call) and ast.unparse(call.func).split(".")[-1] == "suppress":
            classes += call.args
    return ast.Tuple(classes, ast.Load()) if classes else None


def placed(like: Any, node: Any) -> Any:
    """Puts a new node and its new parts on one line, since Python reports a method call at the line where it ends."""
    line, column = like.lineno, like.col_offset
    end = like.end_col_offset if like.end_lineno == line else column
    pending = [node]
    while pending:
        part = pending.pop()
        if part._attributes:
            if "lineno" in vars(part):
                continue
            part.lineno, part.end_lineno, part.col_offset, part.end_col_offset = line, line, column, end
        pending += children(part)
    return node


class _Preparer:
    def __init__(self, function: ast.FunctionDef) -> None:
        declared = (node for node in own_statements(function.body) if isinstance(node, ast.Global | ast.Nonlocal))
        self.outer_names = {name for node in declared for name in node.names}
        self.function = function

    @functools.cached_property
    def variables(self) -> set[str]:
        arguments = {node.arg for node in ast.walk(self.function.args) if isinstance(node, ast.arg)}
        return (arguments | assigned(self.function.body)) - self.outer_names

    def block(self, statements: list[ast.stmt], growing: dict[ast.AST, tuple[str, ast.expr]]) -> None:
        statements[:] = [new for node in statements for new in self._statement(node, growing)]

    def _statement(self, node: ast.stmt, growing: dict[ast.AST, tuple[str, ast.expr]]) -> list[ast.stmt]:
        for block in blocks_of(node):
            self.block(block, growing)
        if node in growing and growing[node][0] not in self.outer_names:
            return [placed(node, _rebinding("extended", *growing[node]))]
        if isinstance(node, ast.Try | ast.With) and caught_by(node):
            return [placed(node, ast.If(ast.Constant(ATTEMPT), [node], []))]
        targets = (
            node.targets if isinstance(node, ast.Assign) else [node.target] if isinstance(node, ast.AugAssign) else []
        )
        return [*(placed(node, _rebinding("before_item_assignment", x)) for x in sorted(self._indexed(targets))), node]

    def _indexed(self, targets: list[Any]) -> set[str]:
        names = set()
        for target in targets:
            if isinstance(target, ast.Tuple | ast.List):
                names |= self._indexed(target.elts)
            whole = target
            while isinstance(whole, ast.Subscript):
                link, whole = whole, whole.value
                if link is not target:  # `x[i][j] = v` changes `x`, even where `x[i]` is otherwise a copy.
                    link.value = placed(whole, _call("with_shared_parts", whole))
            if whole is not target and isinstance(whole, ast.Name) and whole.id in self.variables:
                names.add(whole.id)
        return names


def _call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Constant(RUNTIME), name, ast.Load()), list(arguments), [])


def _rebinding(function: str, name: str, *others: ast.expr) -> ast.stmt:
    return ast.Assign([ast.Name(name, ast.Store())], _call(function, ast.Name(name, ast.Load()), *others))


def prepare(function: ast.FunctionDef) -> None:
    """In place."""
    _Preparer(function).block(function.body, growing_statements(function))
