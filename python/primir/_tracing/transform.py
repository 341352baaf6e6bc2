"""Rewrites a function's syntax tree, so that its control flow calls statements.py.

The blocks of an `if` or a loop become inner functions over the same variables. Where a block ends in a jump, the
statements after it move into the blocks too, and the jump becomes their result. A statement that cannot take this form
stays as it is, and works as long as the trace decides its condition.
"""

import ast
import copy
from dataclasses import dataclass, replace
from typing import Any

from primir._tracing.liveness import (
    LOOPS,
    SCOPES,
    Names,
    assigned,
    leaves_loop,
    live_before,
    live_in_loop,
    own_nodes,
    own_statements,
    read,
)
from primir._tracing.preparation import ATTEMPT, RUNTIME, caught_by, only_raises, prepare
from primir._tracing.returns import ITERABLES, hoist_returns

BLOCK_PREFIX = "_primir_block_"

_COMPARISONS = {ast.Eq: "equal", ast.NotEq: "not_equal", ast.In: "is_in", ast.NotIn: "not_in"}
_FRAME_READERS = {"locals", "vars", "eval", "exec"}


def _runtime(name: str, *args: ast.expr, like: ast.AST) -> Any:
    function = ast.Attribute(ast.Constant(RUNTIME), name, ast.Load())
    return _at_start_of(like, ast.Call(function, list(args), []))


def _at_start_of(like: Any, node: Any) -> Any:
    """On one line, since Python reports a method call at the line where it ends."""
    node.lineno = node.end_lineno = like.lineno
    node.col_offset = like.col_offset
    node.end_col_offset = like.end_col_offset if like.end_lineno == like.lineno else like.col_offset
    return node


def _no_arguments() -> ast.arguments:
    return ast.arguments([], [], None, [], [], None, [])


def _thunk(value: ast.expr) -> ast.Lambda:
    return ast.Lambda(_no_arguments(), value)


def _load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _mentioning(names: Names) -> ast.Lambda:
    return _thunk(ast.Tuple([_load(name) for name in sorted(names)], ast.Load()))


def _has(kinds: Any, nodes: list[Any], skip: tuple[type, ...] = ()) -> bool:
    return any(isinstance(node, kinds) for node in own_nodes(nodes, skip))


def _is_bool(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, bool)


def _is_plain_loop(node: ast.While | ast.For) -> bool:
    assigns_in_test = isinstance(node, ast.While) and _has(ast.NamedExpr, [node.test])
    return not (node.orelse or _has(ast.Return, [node]) or assigns_in_test)


def can_transform(function: ast.FunctionDef) -> bool:
    return not _has(ast.Yield | ast.YieldFrom | ast.Await, function.body) and not _FRAME_READERS & read(function.body)


class _Expressions(ast.NodeTransformer):
    """Rewrites the expressions of one statement, and leaves the statements inside it alone."""

    def __init__(self, self_name: str | None) -> None:
        self.self_name = self_name

    def test(self, node: ast.expr) -> ast.expr:
        """For an expression of which only the truth matters."""
        if isinstance(node, ast.BoolOp) and not _has(ast.NamedExpr, [node]):
            return self._junction(node, [_runtime("truth", self.test(value), like=value) for value in node.values])
        return self.visit(node)  # type: ignore[no-any-return]

    def iterable(self, node: ast.expr) -> ast.expr:
        """For the head of a `for`, where a call may stand for a symbolic number of items."""
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ITERABLES and not node.keywords:
            visit = self.visit if getattr(node.func, "id", "") == "range" else self.iterable
            return _runtime("iterable", node.func, *map(visit, node.args), like=node)  # type: ignore[no-any-return]
        return self.visit(node)  # type: ignore[no-any-return]

    @staticmethod
    def _junction(node: ast.BoolOp, values: list[ast.expr]) -> ast.expr:
        result = values[-1]
        for value in reversed(values[:-1]):
            result = _runtime(
                "logical_and" if isinstance(node.op, ast.And) else "logical_or", value, _thunk(result), like=node
            )
        return result

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        if _has(ast.NamedExpr, [node]):
            return self.generic_visit(node)
        return self._junction(node, [self.visit(value) for value in node.values])

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if isinstance(node.op, ast.Not):
            return _runtime("logical_not", self.test(node.operand), like=node)  # type: ignore[no-any-return]
        return self.generic_visit(node)

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        if _has(ast.NamedExpr, [node.body, node.orelse]):
            return self.generic_visit(node)
        branches = [_thunk(self.visit(value)) for value in (node.body, node.orelse)]
        return _runtime("cond", self.test(node.test), *branches, like=node)  # type: ignore[no-any-return]

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        if len(node.ops) == 1 and type(node.ops[0]) in _COMPARISONS:
            operands = self.visit(node.left), self.visit(node.comparators[0])
            return _runtime(_COMPARISONS[type(node.ops[0])], *operands, like=node)  # type: ignore[no-any-return]
        if len(node.ops) == 1 and isinstance(node.ops[0], ast.Is | ast.IsNot) and _is_bool(node.comparators[0]):
            same = _runtime("is_", self.visit(node.left), node.comparators[0], like=node)
            return same if isinstance(node.ops[0], ast.Is) else _runtime("logical_not", same, like=node)  # type: ignore[no-any-return]
        if len(node.ops) == 1 or _has(ast.NamedExpr, [node]):
            return self.generic_visit(node)
        # `a < b < c` is `(lambda a, b: a < b and b < c)(a, b)`.
        left, middle = (ast.copy_location(_load(f"{BLOCK_PREFIX}{name}"), node) for name in ("left", "middle"))
        links = [ast.Compare(left, node.ops[:1], [middle]), ast.Compare(middle, node.ops[1:], node.comparators[1:])]
        both = ast.copy_location(ast.BoolOp(ast.And(), [ast.copy_location(link, node) for link in links]), node)
        arguments = ast.arguments([], [ast.arg(left.id), ast.arg(middle.id)], None, [], [], None, [])
        operands = self.visit(node.left), self.visit(node.comparators[0])
        return ast.copy_location(ast.Call(ast.Lambda(arguments, self.visit(both)), list(operands), []), node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(node.func, ast.Name) and node.func.id == "super" and not node.args and self.self_name:
            # Without arguments it would look at the frame, which may now be a block's.
            return ast.copy_location(ast.Call(node.func, [_load("__class__"), _load(self.self_name)], []), node)
        self.generic_visit(node)
        # The call keeps its line, which for a method is the one of its name.
        if isinstance(node.func, ast.Attribute) and node.func.end_lineno != node.lineno:
            node.lineno, node.col_offset = node.func.end_lineno or node.lineno, 0
        node.func = _runtime("prepared", node.func, like=node)
        return node

    def parts(self, node: ast.AST) -> None:
        for field, value in ast.iter_fields(node):
            if isinstance(value, ast.expr):
                setattr(node, field, self.visit(value))
            elif isinstance(value, list) and value and isinstance(value[0], ast.expr | ast.withitem):
                setattr(node, field, [self.visit(item) for item in value])


@dataclass(frozen=True)
class _Position:
    live_after: Names
    live_at_jump: Names = frozenset()
    is_last: bool = True
    """Whether the end of the block is that of a function, so that a jump can become a result."""
    in_loop_body: bool = False
    """Whether that function is the body of a loop, and gives whether to go on."""
    ending: tuple[ast.stmt, ...] = ()
    assigned_by_ending: Names = frozenset()


class _Function:
    def __init__(self, function: ast.FunctionDef, is_method: bool) -> None:
        arguments = [*function.args.posonlyargs, *function.args.args]
        self.expressions = _Expressions(arguments[0].arg if is_method and arguments else None)
        nodes = list(own_nodes(function.body))
        self.outer_names = {
            name for node in nodes if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names
        }
        self.always_live = read(node for node in nodes if isinstance(node, (*SCOPES, ast.GeneratorExp)))
        self.shared: set[str] = set()
        self.block_count = 0
        body = self.block(function.body, _Position(frozenset()))
        # An annotation makes a name local without giving it a value.
        declared = [
            ast.AnnAssign(ast.Name(name, ast.Store()), ast.Constant(0), None, 1) for name in sorted(self.shared)
        ]
        function.body = [*declared, *body]

    def block(self, statements: list[ast.stmt], at: _Position) -> list[ast.stmt]:
        lives = [at.live_after]
        for statement in reversed(statements[1:]):
            lives.append(live_before([statement], lives[-1], at.live_at_jump))
        result: list[ast.stmt] = []
        for i, (statement, live) in enumerate(zip(statements, reversed(lives), strict=False)):
            if (
                isinstance(statement, ast.If)
                and at.is_last
                and self._jumps(statement)
                and self._can_move(statements[i:])
            ):
                return result + self._if_with_rest(statement, statements[i + 1 :], live, at)
            result += self.statement(statement, replace(at, live_after=live, is_last=False, ending=()))
        return [*result, *at.ending]

    @staticmethod
    def _jumps(node: ast.If) -> bool:
        return any(isinstance(x, ast.Return) for x in own_statements([node])) or leaves_loop([node])

    def _can_move(self, statements: list[ast.stmt]) -> bool:
        return not self.outer_names or not (
            self.outer_names & assigned(statements) or _has(ast.Global | ast.Nonlocal, statements)
        )

    def statement(self, node: ast.stmt, at: _Position) -> list[ast.stmt]:
        if isinstance(node, ast.If):
            return self._if(node, at)
        if isinstance(node, LOOPS) and self._can_move([node]) and _is_plain_loop(node):
            return self._loop(node, at)
        if isinstance(node, ast.Break | ast.Continue) and at.in_loop_body:
            return [ast.copy_location(ast.Return(ast.Constant(isinstance(node, ast.Continue))), node)]
        if isinstance(node, ast.Assert):
            node.test = _runtime("holds", self.expressions.test(node.test), like=node)
            return [node]
        if isinstance(node, ast.AnnAssign):  # A variable of an outer function cannot be annotated.
            node = ast.copy_location(ast.Assign([node.target], node.value) if node.value else ast.Pass(), node)
        if isinstance(node, SCOPES):
            return [node]

        if isinstance(node, LOOPS):
            live = live_in_loop(node, at.live_after | at.live_at_jump)
            node.body = self.block(node.body, _Position(live, live, is_last=False))
            node.orelse = self.block(node.orelse, at)
        else:
            inner = replace(at, live_after=at.live_after | read([node]), live_at_jump=at.live_at_jump | read([node]))
            for holder in [node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())]:
                for field in ("body", "orelse", "finalbody"):
                    if getattr(holder, field, None):
                        setattr(holder, field, self.block(getattr(holder, field), inner))
        caught = [_thunk(copy.deepcopy(classes))] if (classes := caught_by(node)) else []
        self.expressions.parts(node)
        if isinstance(node, ast.Try | ast.TryStar | ast.With):
            for holder in [node, *getattr(node, "handlers", ())]:
                guard = ast.With([ast.withitem(_runtime("guarded", *caught, like=holder.body[0]))], holder.body)
                caught = []
                holder.body = [_at_start_of(holder.body[0], guard)]
        return [node]

    def _define(self, statements: list[ast.stmt], at: _Position, like: ast.stmt) -> ast.FunctionDef:
        names = assigned(statements)
        self.shared |= names
        self.block_count += 1
        definition: Any = ast.parse(f"def {BLOCK_PREFIX}{self.block_count}(): pass").body[0]
        declaration = [ast.Nonlocal(sorted(names))] if names else []
        definition.body = [*declaration, *(self.block(statements, at) or [ast.Pass()])]
        return _at_start_of(like, definition)  # type: ignore[no-any-return]

    def _variables(self, names: Names, live: Names) -> list[ast.expr]:
        return [_mentioning(names), _mentioning(names & (live | self.always_live))]

    def _if(self, node: ast.If, at: _Position) -> list[ast.stmt]:
        test = self.expressions.test(node.test)
        if only_raises(node.body) or only_raises(node.orelse):
            node.test = _runtime("fails" if only_raises(node.body) else "holds", test, like=node)
        elif self._jumps(node) or not self._can_move([node]):
            node.test = test
        else:
            variables = self._variables(assigned([*node.body, *node.orelse]), at.live_after)
            inner = _Position(at.live_after, is_last=False)
            blocks, call = self._branches(node, test, variables, inner)
            return [*blocks, _at_start_of(node, ast.Expr(call))]
        node.body, node.orelse = self.block(node.body, at), self.block(node.orelse, at)
        return [node]

    def _branches(
        self, node: ast.If, test: ast.expr, variables: list[ast.expr], at: _Position
    ) -> tuple[list[ast.FunctionDef], ast.expr]:
        is_try = getattr(test, "value", None) == ATTEMPT
        blocks = [self._define(block, at, node) for block in ([node.body] if is_try else [node.body, node.orelse])]
        arguments = [*(_load(block.name) for block in blocks), *variables]
        if is_try:
            return blocks, _runtime("try_statement", *arguments, like=node)
        return blocks, _runtime("if_statement", test, *arguments, like=node)

    def _if_with_rest(self, node: ast.If, rest: list[ast.stmt], live: Names, at: _Position) -> list[ast.stmt]:
        later = assigned(rest) | at.assigned_by_ending
        variables = self._variables(assigned([*node.body, *node.orelse]) | later, at.live_at_jump)
        continuation = self._define(rest, at, node)
        go_on = _at_start_of(node, ast.Return(ast.Call(_load(continuation.name), [], [])))
        inner = replace(at, live_after=live, ending=(go_on,), assigned_by_ending=later)
        test = self.expressions.test(node.test)
        if only_raises(node.body) or only_raises(node.orelse):
            test = _runtime("fails" if only_raises(node.body) else "holds", test, like=node)
        blocks, call = self._branches(node, test, variables, inner)
        return [continuation, *blocks, _at_start_of(node, ast.Return(call))]

    def _loop(self, node: ast.While | ast.For, at: _Position) -> list[ast.stmt]:
        live = live_in_loop(node, at.live_after)
        statements, arguments = node.body, []
        if isinstance(node, ast.For):
            arguments = [ast.arg(f"{BLOCK_PREFIX}item")]
            statements = [_at_start_of(node, ast.Assign([node.target], _load(arguments[0].arg))), *statements]
            function, head = "for_statement", self.expressions.iterable(node.iter)
        else:
            function, head = "while_statement", _thunk(self.expressions.test(node.test))
        variables = self._variables(assigned(statements), live)
        go_on = _at_start_of(node, ast.Return(ast.Constant(True)))
        body = self._define(statements, _Position(live, live, in_loop_body=True, ending=(go_on,)), node)
        body.args.args = arguments
        return [body, _at_start_of(node, ast.Expr(_runtime(function, head, _load(body.name), *variables, like=node)))]


def transform(function: ast.FunctionDef, is_method: bool) -> None:
    """In place. Functions that it defines are rewritten when they are called."""
    hoist_returns(function)
    prepare(function)
    _Function(function, is_method)
