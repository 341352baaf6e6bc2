"""Rewrites a function's syntax tree, so that its control flow calls statements.py.

The blocks of an `if` or a loop become inner functions over the same variables. Where a block ends in a jump, the
statements after it move into the blocks too, and the jump becomes their result. A statement that cannot take this form
stays as it is, and works as long as the trace decides its condition.
"""

import ast
import copy
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from primir._tracing.liveness import (
    COMPOUND,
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
    usages,
)
from primir._tracing.preparation import ATTEMPT, RUNTIME, caught_by, only_raises, placed, prepare
from primir._tracing.returns import ITERABLES, hoist_returns

BLOCK_PREFIX = "_primir_block_"

_COMPARISONS = {ast.Eq: "equal", ast.NotEq: "not_equal", ast.In: "is_in", ast.NotIn: "not_in"}
_FRAME_READERS = {"locals", "vars", "eval", "exec"}
_PLAIN_TESTS = {"isinstance", "issubclass", "hasattr", "callable"}
_LOAD = ast.Load()
_PARTS = (ast.expr, ast.withitem, ast.keyword, ast.comprehension, ast.arguments)


def _runtime(name: str, *args: ast.expr, like: Any) -> Any:
    module = ast.Constant(RUNTIME)
    call = ast.Call(ast.Attribute(module, name, _LOAD), list(args), [])
    line, column = like.lineno, like.col_offset
    end = like.end_col_offset if like.end_lineno == line else column
    for node in (module, call.func, call):
        node.lineno, node.end_lineno, node.col_offset, node.end_col_offset = line, line, column, end
    for argument in args:
        if not hasattr(argument, "lineno"):
            placed(like, argument)
    return call


def _arguments(*names: str) -> ast.arguments:
    return ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, [])


def function_definition(name: str, parameters: Sequence[str], body: list[Any]) -> ast.FunctionDef:
    later_fields: dict[str, Any] = {"type_params": []}  # From Python 3.12 on.
    return ast.FunctionDef(name, _arguments(*parameters), body, [], **later_fields)


def _thunk(value: ast.expr) -> ast.Lambda:
    return ast.Lambda(_arguments(), value)


def _load(name: str) -> ast.Name:
    return ast.Name(name, _LOAD)


def _mentioning(names: Names) -> ast.Lambda:
    return _thunk(ast.Tuple([_load(name) for name in sorted(names)], ast.Load()))


def _has(kinds: Any, nodes: list[Any], skip: tuple[type, ...] = ()) -> bool:
    return any(isinstance(node, kinds) for node in own_nodes(nodes, skip))


def _is_bool(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, bool)


def _is_text(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


def _is_decided(test: ast.expr) -> bool:
    """Whether it gives a plain bool whatever the sizes and the data. Most tests do, and need no rewriting."""
    if isinstance(test, ast.Compare) and len(test.ops) == 1:
        if isinstance(test.ops[0], ast.Is | ast.IsNot):
            return not _is_bool(test.comparators[0])
        return _is_text(test.left) or (isinstance(test.ops[0], ast.Eq | ast.NotEq) and _is_text(test.comparators[0]))
    if isinstance(test, ast.BoolOp):
        return all(map(_is_decided, test.values))
    if isinstance(test, ast.UnaryOp):
        return isinstance(test.op, ast.Not) and _is_decided(test.operand)
    return isinstance(test, ast.Call) and getattr(test.func, "id", "") in _PLAIN_TESTS


def _returns(node: ast.stmt) -> bool:
    return any(isinstance(x, ast.Return) for x in own_statements([node]))


def _jumps(node: ast.If) -> bool:
    return _returns(node) or leaves_loop([node])


def _may_branch_to_jump(node: ast.stmt) -> bool:
    if not isinstance(node, ast.If):
        return False
    return any(map(_may_branch_to_jump, node.body + node.orelse)) if _is_decided(node.test) else _jumps(node)


def _is_plain_loop(node: ast.While | ast.For) -> bool:
    assigns_in_test = isinstance(node, ast.While) and _has(ast.NamedExpr, [node.test])
    return not (node.orelse or _returns(node) or assigns_in_test)


def can_transform(function: ast.FunctionDef) -> bool:
    """For one that is no generator."""
    return not _FRAME_READERS & read(function.body)


class _Expressions:
    """Rewrites the expressions of one statement, and leaves the statements inside it alone."""

    def __init__(self, self_name: str | None, has_walrus: bool) -> None:
        self.self_name, self._has_walrus = self_name, has_walrus
        self._visitors: dict[type, Callable[[Any], Any]] = {
            ast.BoolOp: self._bool_op,
            ast.Call: self._call,
            ast.Compare: self._compare,
            ast.IfExp: self._if_expression,
            ast.ListComp: self._comprehension,
            ast.UnaryOp: self._unary_op,
        }

    def visit(self, node: Any) -> Any:
        inner: Any = node
        holder: Any = None
        while type(inner) is ast.Attribute:
            inner, holder = inner.value, inner
        if type(inner) is ast.Name or type(inner) is ast.Constant:
            return node
        new = self._visitors.get(type(inner), self.parts)(inner)
        if holder is None:
            return new
        holder.value = new
        return node

    def parts(self, node: Any) -> Any:
        own = vars(node)
        for field in node._fields:
            value = own.get(field)
            if type(value) is list:
                own[field] = [self.visit(x) if isinstance(x, _PARTS) else x for x in value]
            elif isinstance(value, _PARTS):
                own[field] = self.visit(value)
        return node

    def _assigns(self, *nodes: ast.AST) -> bool:
        return self._has_walrus and _has(ast.NamedExpr, list(nodes))

    def test(self, node: ast.expr) -> ast.expr:
        """For an expression of which only the truth matters."""
        if isinstance(node, ast.BoolOp) and not self._assigns(node):
            return self._junction(node, lambda value: _runtime("truth", self.test(value), like=value))
        return self.visit(node)  # type: ignore[no-any-return]

    def iterable(self, node: ast.expr) -> ast.expr:
        """For the head of a `for`, where a call may stand for a symbolic number of items."""
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ITERABLES and not node.keywords:
            visit = self.visit if getattr(node.func, "id", "") == "range" else self.iterable
            return _runtime("iterable", node.func, *map(visit, node.args), like=node)  # type: ignore[no-any-return]
        return self.visit(node)  # type: ignore[no-any-return]

    def _junction(self, node: ast.BoolOp, visit: Callable[[ast.expr], ast.expr]) -> ast.expr:
        function = "logical_and" if isinstance(node.op, ast.And) else "logical_or"
        result = None
        for value in reversed(node.values):
            if _is_decided(value):
                value = self.visit(value)
                result = value if result is None else placed(node, ast.BoolOp(node.op, [value, result]))
            else:
                result = visit(value) if result is None else _runtime(function, visit(value), _thunk(result), like=node)
        return result  # type: ignore[return-value]

    def _bool_op(self, node: ast.BoolOp) -> Any:
        return self.parts(node) if self._assigns(node) else self._junction(node, self.visit)

    def _unary_op(self, node: ast.UnaryOp) -> Any:
        if isinstance(node.op, ast.Not) and not _is_decided(node):
            return _runtime("logical_not", self.test(node.operand), like=node)
        return self.parts(node)

    def _if_expression(self, node: ast.IfExp) -> Any:
        if _is_decided(node.test) or self._assigns(node.body, node.orelse):
            return self.parts(node)
        branches = [_thunk(self.visit(value)) for value in (node.body, node.orelse)]
        return _runtime("cond", self.test(node.test), *branches, like=node)

    def _compare(self, node: ast.Compare) -> Any:
        if _is_decided(node):
            return self.parts(node)
        if len(node.ops) == 1 and type(node.ops[0]) in _COMPARISONS:
            operands = self.visit(node.left), self.visit(node.comparators[0])
            return _runtime(_COMPARISONS[type(node.ops[0])], *operands, like=node)
        if len(node.ops) == 1 and isinstance(node.ops[0], ast.Is | ast.IsNot):
            same = _runtime("is_", self.visit(node.left), node.comparators[0], like=node)
            return same if isinstance(node.ops[0], ast.Is) else _runtime("logical_not", same, like=node)
        if len(node.ops) == 1 or self._assigns(node):
            return self.parts(node)
        # `a < b < c` is `(lambda a, b: a < b and b < c)(a, b)`.
        left, middle = (placed(node, _load(f"{BLOCK_PREFIX}{name}")) for name in ("left", "middle"))
        links = [ast.Compare(left, node.ops[:1], [middle]), ast.Compare(middle, node.ops[1:], node.comparators[1:])]
        both = self.visit(placed(node, ast.BoolOp(ast.And(), list(links))))
        operands = self.visit(node.left), self.visit(node.comparators[0])
        return placed(node, ast.Call(ast.Lambda(_arguments(left.id, middle.id), both), list(operands), []))

    def _comprehension(self, node: ast.ListComp) -> Any:
        """It becomes a function of the items, which a loop of the graph can call for one item at a time."""
        if self._assigns(node):
            return self.parts(node)
        first = node.generators[0]
        items, first.iter = self.iterable(first.iter), placed(node, _load(f"{BLOCK_PREFIX}items"))
        return _runtime("listed", ast.Lambda(_arguments(f"{BLOCK_PREFIX}items"), self.parts(node)), items, like=node)

    def _call(self, node: ast.Call) -> Any:
        name = getattr(node.func, "id", "")
        if name == "super" and not node.args and self.self_name:
            # Without arguments it would look at the frame, which may now be a block's.
            return placed(node, ast.Call(node.func, [_load("__class__"), _load(self.self_name)], []))
        node.func, node.args = self.visit(node.func), [self.visit(argument) for argument in node.args]
        for keyword in node.keywords:
            keyword.value = self.visit(keyword.value)
        if name in _PLAIN_TESTS:
            return node
        # The call keeps its line, which for a method is the one of its name.
        if isinstance(node.func, ast.Attribute) and node.func.end_lineno != node.lineno:
            node.lineno, node.col_offset = node.func.end_lineno or node.lineno, 0
        node.func = _runtime("prepared", node.func, like=node)
        return node


class _Position(NamedTuple):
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
        found = usages(function.body)
        self_name = arguments[0].arg if is_method and arguments else None
        self.expressions = _Expressions(self_name, any(usage.has_walrus for usage in found))
        declarations = (node for node in own_statements(function.body) if isinstance(node, ast.Global | ast.Nonlocal))
        self.outer_names = {name for node in declarations for name in node.names}
        self.always_live = frozenset().union(*(usage.captured for usage in found))
        self.shared: set[str] = set()
        self.block_count = 0
        body = self.block(function.body, _Position(frozenset()))
        # An annotation makes a name local without giving it a value.
        declared = [
            placed(function, ast.AnnAssign(ast.Name(name, ast.Store()), ast.Constant(0), None, 1))
            for name in sorted(self.shared)
        ]
        function.body = [*declared, *body]

    def block(self, statements: list[ast.stmt], at: _Position) -> list[ast.stmt]:
        # Liveness matters only where a statement holds others.
        first = next((i for i, x in enumerate(statements) if type(x) in COMPOUND), len(statements))
        lives = {len(statements) - 1: at.live_after}
        for i in range(len(statements) - 1, first, -1):
            lives[i - 1] = live_before([statements[i]], lives[i], at.live_at_jump)
        result: list[ast.stmt] = []
        for i, node in enumerate(statements):
            if isinstance(node, ast.If) and at.is_last and _may_branch_to_jump(node) and self._can_move(statements[i:]):
                return result + self._if_with_rest(node, statements[i + 1 :], lives[i], at)
            is_compound = type(node) in COMPOUND
            result += self.statement(
                node, at._replace(live_after=lives[i], is_last=False, ending=()) if is_compound else at
            )
        return [*result, *at.ending]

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
            return [placed(node, ast.Return(ast.Constant(isinstance(node, ast.Continue))))]
        if isinstance(node, ast.Assert):
            node.test = _runtime("holds", self.expressions.test(node.test), like=node)
            return [node]
        if isinstance(node, ast.AnnAssign):  # A variable of an outer function cannot be annotated.
            node = ast.copy_location(ast.Assign([node.target], node.value) if node.value else ast.Pass(), node)
        if isinstance(node, SCOPES):
            return [node]
        if type(node) not in COMPOUND:
            return [self.expressions.parts(node)]

        if isinstance(node, LOOPS):
            live = live_in_loop(node, at.live_after | at.live_at_jump)
            node.body = self.block(node.body, _Position(live, live, is_last=False))
            node.orelse = self.block(node.orelse, at)
        else:
            inner = at._replace(live_after=at.live_after | read([node]), live_at_jump=at.live_at_jump | read([node]))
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
                holder.body = [placed(holder.body[0], guard)]
        return [node]

    def _define(self, statements: list[ast.stmt], at: _Position, like: ast.stmt, *parameters: str) -> ast.FunctionDef:
        names = assigned(statements)
        self.shared |= names
        self.block_count += 1
        name = f"{BLOCK_PREFIX}{self.block_count}"
        body = [*([ast.Nonlocal(sorted(names))] if names else []), *(self.block(statements, at) or [ast.Pass()])]
        return placed(like, function_definition(name, parameters, body))  # type: ignore[no-any-return]

    def _variables(self, names: Names, live: Names) -> list[ast.expr]:
        return [_mentioning(names), _mentioning(names & (live | self.always_live))]

    def _if(self, node: ast.If, at: _Position) -> list[ast.stmt]:
        is_decided, test = _is_decided(node.test), self.expressions.test(node.test)
        if is_decided:
            node.test = test
        elif only_raises(node.body) or only_raises(node.orelse):
            node.test = _runtime("fails" if only_raises(node.body) else "holds", test, like=node)
        elif _jumps(node) or not self._can_move([node]):
            node.test = test
        else:
            variables = self._variables(assigned([*node.body, *node.orelse]), at.live_after)
            inner = _Position(at.live_after, is_last=False)
            blocks, call = self._branches(node, test, variables, inner)
            return [*blocks, placed(node, ast.Expr(call))]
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
        go_on = placed(node, ast.Return(ast.Call(_load(continuation.name), [], [])))
        inner = at._replace(live_after=live, ending=(go_on,), assigned_by_ending=later)
        test = self.expressions.test(node.test)
        if only_raises(node.body) or only_raises(node.orelse):
            test = _runtime("fails" if only_raises(node.body) else "holds", test, like=node)
        blocks, call = self._branches(node, test, variables, inner)
        return [continuation, *blocks, placed(node, ast.Return(call))]

    def _loop(self, node: ast.While | ast.For, at: _Position) -> list[ast.stmt]:
        live = live_in_loop(node, at.live_after)
        statements, arguments = node.body, []
        if isinstance(node, ast.For):
            arguments = [f"{BLOCK_PREFIX}item"]
            statements = [placed(node, ast.Assign([node.target], _load(arguments[0]))), *statements]
            function, head = "for_statement", self.expressions.iterable(node.iter)
        else:
            function, head = "while_statement", _thunk(self.expressions.test(node.test))
        variables = self._variables(assigned(statements), live)
        go_on = placed(node, ast.Return(ast.Constant(True)))
        body = self._define(statements, _Position(live, live, in_loop_body=True, ending=(go_on,)), node, *arguments)
        return [body, placed(node, ast.Expr(_runtime(function, head, _load(body.name), *variables, like=node)))]


def transform(function: ast.FunctionDef, is_method: bool) -> None:
    """In place. Functions that it defines are rewritten when they are called."""
    hoist_returns(function)
    prepare(function)
    _Function(function, is_method)
