"""Stores MindSpore's modules and names for `primir.compat`. Run it where MindSpore is installed:

python -m tests.python.api.record_names

`python/primir/compat/_record.py` describes the file.
"""

import contextlib
import importlib
import inspect
import json
import lzma
import pkgutil
import sys
from pathlib import Path
from types import ModuleType

import mindspore

RECORD = Path(__file__).parents[3] / "python/primir/compat/names.xz"
# Programs that build MindSpore or its kernels, and that act when they are imported.
TOOLS = ("_akg", "_extends", "ops_generate")


def is_mindspore(name):
    return name.partition(".")[0] == "mindspore"


def home_of(value):
    return str(getattr(value, "__module__", ""))


def import_all(package):
    for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        if found.name.rpartition(".")[2] not in (*TOOLS, "__main__"):
            with contextlib.suppress(Exception):  # Some need another device or another package.
                module = importlib.import_module(found.name)
                if found.ispkg:
                    import_all(module)


def modules_in_files():
    root = Path(mindspore.__file__).parent
    for file in root.rglob("*.py"):
        parts = file.relative_to(root.parent).with_suffix("").parts
        for end in range(1, len(parts) + (parts[-1] != "__init__")):
            yield ".".join(parts[:end])


def is_constant(name, value):
    plain = type(value) in (int, float, bool) or (type(value) is str and value.isidentifier())
    return plain and name.isupper()


def foreign_path(value):
    """Of a module, a class or a function of the standard library or NumPy."""
    if isinstance(value, ModuleType):
        module, name = value.__name__, ""
    else:
        module, name = home_of(value), str(getattr(value, "__name__", ""))
        if getattr(sys.modules.get(module), name, None) is not value:
            return None
    return [module, name] if module.partition(".")[0] in (*sys.stdlib_module_names, "numpy") else None


def kind_of(value):
    if not isinstance(value, type):
        return "function" if inspect.isroutine(value) else "value"
    if issubclass(value, mindspore.nn.Cell):
        return "cell"
    # Only of such a class do the recorded bases tell what is an instance.
    has_own_test = any(
        is_mindspore(home_of(meta)) and "__instancecheck__" in vars(meta) for meta in inspect.getmro(type(value))
    )
    is_python = is_mindspore(home_of(value)) and "._c_" not in home_of(value)
    return "class" if is_python and not has_own_test else "type"


def main():
    # Importing a module may hide a function of its name.
    at_first = {path: dict(vars(module)) for path, module in sys.modules.items() if is_mindspore(path)}
    import_all(mindspore)
    modules = {name: module for name, module in sorted(sys.modules.items()) if is_mindspore(name)}
    members_of = {path: vars(module) | at_first.get(path, {}) for path, module in modules.items()}
    things, numbers, names, exports = [], {}, {}, {}

    def number_of(name, value):
        if is_constant(name, value):
            key, thing = repr(value), ["constant", value]
        elif isinstance(value, ModuleType) and value.__name__ in modules:
            key, thing = id(value), ["module", value.__name__]
        elif path := foreign_path(value):
            key, thing = id(value), ["foreign", *path]
        else:
            is_shared = value is None or isinstance(value, int | float | str | tuple)
            key, thing = object() if is_shared else id(value), [kind_of(value)]
        if key not in numbers:
            numbers[key] = len(things)
            things.append(thing)
            if thing[0] in ("cell", "class", "type"):
                bases = [base for base in value.__mro__[1:] if is_mindspore(home_of(base))]
                constants = {name: x for name, x in vars(value).items() if is_constant(name, x)}
                thing += [[number_of("", base) for base in bases], constants]
        return numbers[key]

    for path, module in modules.items():
        members = {name: value for name, value in members_of[path].items() if not name.startswith("__")}
        names[path] = {name: number_of(name, value) for name, value in sorted(members.items())}
        if hasattr(module, "__all__"):
            exports[path] = sorted(set(module.__all__) & members.keys())

    def is_hidden(path):
        parent, _, name = path.rpartition(".")
        return not isinstance(members_of.get(parent, {}).get(name, mindspore), ModuleType)

    index = {path: is_hidden(path) for path in sorted({*modules, *modules_in_files()})}
    lines = index, {"things": things, "names": names, "exports": exports}
    RECORD.write_bytes(lzma.compress("\n".join(json.dumps(line, separators=",:") for line in lines).encode()))


if __name__ == "__main__":
    main()
