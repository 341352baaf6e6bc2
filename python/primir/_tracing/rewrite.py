"""Compiles a function of the user's again from its source, with the control flow of transform.py.

The new code has the file and the lines of the old, so tracebacks and debuggers show the user's source.
"""

import __future__

import ast
import copy
import functools
import inspect
import linecache
import os
import time
import tokenize
import warnings
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from primir._base.locks import ProcessLock
from primir._tracing.code_cache import cached
from primir._tracing.preparation import RUNTIME, placed
from primir._tracing.transform import BLOCK_PREFIX, can_transform, function_definition, transform

_IMPORTED_AT = time.time()
_NAME = "_primir_function"
_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_rewriting = ProcessLock()
"""Neither the filters of warnings nor Python's parser may be used by two threads at once."""


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes_in(constant)


def _compiled(source: Any, file: str, flags: int) -> CodeType:
    with warnings.catch_warnings(action="ignore"):  # The import has shown them.
        code: CodeType = compile(source, file, "exec", flags, dont_inherit=True)
    return code


@functools.lru_cache(maxsize=16)
def _codes_of_file(source: str, file: str) -> frozenset[CodeType]:
    return frozenset(_codes_in(_compiled(source, file, 0)))


@functools.lru_cache(maxsize=16)
def _lambdas_of_file(source: str) -> list[ast.Lambda]:
    with warnings.catch_warnings(action="ignore"):
        return [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Lambda)]


def _lambda_definition(code: CodeType, source: str) -> ast.FunctionDef | None:
    """Of those on its line, it is the innermost whose body has all its instructions."""
    places: Any = [x for x in code.co_positions() if None not in x and (x[2], x[3]) != (0, 0)]
    for node in reversed(_lambdas_of_file(source)):
        start, end = (node.body.lineno, node.body.col_offset), (node.body.end_lineno, node.body.end_col_offset)
        inside = [start <= (line, column) and (last, stop) <= end for line, last, column, stop in places]
        if node.lineno == code.co_firstlineno and inside and all(inside):
            node = copy.deepcopy(node)
            definition: Any = ast.parse("def function(): pass").body[0]
            definition.args, definition.body = node.args, [ast.copy_location(ast.Return(node.body), node.body)]
            return ast.copy_location(definition, node)  # type: ignore[no-any-return]
    return None


def _block_by_indent(code: CodeType, lines: list[str]) -> list[str]:
    """Far quicker than the tokenizer. If it ends inside a string or brackets, it does not parse."""
    first = code.co_firstlineno - 1
    end = max(line or 0 for inner in _codes_in(code) for _, _, line in inner.co_lines())
    margin = len(lines[first]) - len(lines[first].lstrip())
    while end < len(lines) and (not lines[end][: margin + 1].strip() or lines[end].lstrip().startswith("#")):
        end += 1
    return lines[first:end]


def _parsed(block: list[str], line: int) -> ast.stmt:
    indented = block[0][0].isspace()
    module: Any = ast.parse("\n" * (line - 1 - indented) + "if 1:\n" * indented + "".join(block))
    return (module.body[0] if indented else module).body[0]  # type: ignore[no-any-return]


def _definition(code: CodeType, file: str) -> ast.FunctionDef | None:
    """None if the source is gone, or is no longer what is running."""
    linecache.checkcache(file)
    lines = linecache.getlines(file)
    may_be_edited = os.path.exists(file) and os.path.getmtime(file) > _IMPORTED_AT
    if len(lines) < code.co_firstlineno or (may_be_edited and code not in _codes_of_file("".join(lines), file)):
        return None
    if code.co_name == "<lambda>":
        return _lambda_definition(code, "".join(lines))
    try:
        definition = _parsed(_block_by_indent(code, lines), code.co_firstlineno)
    except SyntaxError:
        definition = _parsed(inspect.getblock(lines[code.co_firstlineno - 1 :]), code.co_firstlineno)
    return definition if isinstance(definition, ast.FunctionDef) and definition.name == code.co_name else None


def _with_runtime(code: CodeType, original: CodeType, runtime: ModuleType) -> CodeType:
    """Puts the module in place of its constant, and names the blocks after their function."""
    constants = [
        _with_runtime(x, original, runtime) if isinstance(x, CodeType) else runtime if x == RUNTIME else x
        for x in code.co_consts
    ]
    if code.co_name == _NAME or code.co_name.startswith(BLOCK_PREFIX):
        suffix = "" if code.co_name == _NAME else ".<block>"
        # The last constant marks the code as rewritten.
        return code.replace(
            co_consts=(*constants, runtime), co_name=original.co_name, co_qualname=original.co_qualname + suffix
        )
    return code.replace(co_consts=(*constants, runtime) if code.co_name == "<lambda>" else tuple(constants))


@functools.lru_cache(maxsize=4096)
def _rewritten_code(code: CodeType, file: str, runtime: ModuleType) -> CodeType | None:
    """The file is an argument since it plays no part in the equality of code."""
    new = cached(code, lambda: _transformed(code, file))
    return new and _with_runtime(new, code, runtime)


def _strip(definition: ast.FunctionDef) -> None:
    """Decorators, defaults and annotations have been evaluated, and the new function takes them over."""
    definition.name, definition.decorator_list, definition.returns = _NAME, [], None
    given = definition.args
    given.defaults, given.kw_defaults = [], [None] * len(given.kwonlyargs)
    for argument in filter(None, [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]):
        argument.annotation = None


def _transformed(code: CodeType, file: str) -> CodeType | None:
    try:
        definition = None if code.co_flags & _SUSPENDS else _definition(code, file)
        if definition is None or not can_transform(definition):
            return None
        _strip(definition)
        transform(definition, "__class__" in code.co_freevars)
        # Around it go a function that has its free variables, and a class that mangles private names as its own does.
        scopes = [name for name in code.co_qualname.replace(".<locals>", "<>").split(".")[:-1] if name.isidentifier()]
        owner: Any = ast.parse(f"class ___{scopes[-1] if scopes else ''}: pass").body[0]
        owner.body = [definition]
        module = ast.Module([placed(owner, function_definition("outer", code.co_freevars, [owner]))], [])
        flags = code.co_flags & __future__.annotations.compiler_flag
        compiled = _compiled(module, file, flags)
    except (SyntaxError, tokenize.TokenError, RecursionError):
        return None
    new = next(inner for inner in _codes_in(compiled) if inner.co_name == _NAME)
    return new if set(new.co_freevars) <= set(code.co_freevars) else None


def rewritten(function: FunctionType, runtime: ModuleType) -> FunctionType:
    """The function itself if it cannot be rewritten, as a generator or one without source cannot."""
    code = function.__code__
    if code.co_consts and isinstance(code.co_consts[-1], ModuleType):
        return function
    with _rewriting():
        new_code = _rewritten_code(code, code.co_filename, runtime)
    if new_code is None:
        return function
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
    closure = tuple(cells[name] for name in new_code.co_freevars)
    new = FunctionType(new_code, function.__globals__, function.__name__, function.__defaults__, closure)
    new.__kwdefaults__ = function.__kwdefaults__
    return new
