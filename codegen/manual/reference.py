"""The text that follows the introduction of each page in docs/reference/, taken from the code."""

import argparse
import importlib
import inspect
import re
from collections.abc import Callable
from typing import Any

from codegen import op_reference
from codegen.declarations import read_ops
from codegen.manual.links import ROOT
from primir._cli.main import make_parser

MODEL_MODULES = (
    "primir",
    "primir.amp",
    "primir.common.initializer",
    "primir.context",
    "primir.dataset",
    "primir.dataset.config",
    "primir.dataset.transforms",
    "primir.dataset.vision",
    "primir.experimental.optim",
    "primir.experimental.optim.lr_scheduler",
    "primir.mint",
    "primir.mint.linalg",
    "primir.mint.nn",
    "primir.mint.nn.functional",
    "primir.nn",
    "primir.numpy",
    "primir.ops",
    "primir.train",
)
CLASSES_WITH_METHODS = (
    "primir.Tensor",
    "primir.Parameter",
    "primir.nn.Cell",
    "primir.dataset.Dataset",
    "primir.train.Model",
)


def commands() -> str:
    parser = make_parser()
    (group,) = (action for action in parser._actions if isinstance(action, argparse._SubParsersAction))
    parsers = [parser, *group.choices.values()]
    return "\n".join(f"## {each.prog}\n\n```text\n{each.format_help()}```\n" for each in parsers)


def _offered(owner: Any) -> dict[str, Any]:
    """The functions and classes of a module or a class, without those that it only imports from other packages."""
    # A package that loads names on first use lists those only in `dir`.
    names = dir(owner) if hasattr(owner, "__path__") else getattr(owner, "__all__", dir(owner))
    members = {name: getattr(owner, name) for name in sorted(names, key=str.lower) if not name.startswith("_")}
    return {
        name: member
        for name, member in members.items()
        if (inspect.isclass(member) or inspect.isroutine(member))
        and str(getattr(member, "__module__", "")).startswith("primir")
        and name != "offer_lazily"
    }


def _own_modules() -> list[str]:
    """Every public module outside the model API, so that a new one is listed without a change here."""
    model_api = {module.split(".")[1] for module in MODEL_MODULES[1:]}
    paths = (path.relative_to(ROOT / "python").with_suffix("") for path in ROOT.glob("python/primir/**/*.py"))
    modules = (".".join(path.parts).removesuffix(".__init__") for path in paths if path.parts[1] not in model_api)
    return sorted(module for module in modules if "._" not in module)


def _is_own(module: str, name: str) -> bool:
    """Whether a name is primir's, and not one of MindSpore's API, with which it shares the top of the package."""
    return name in importlib.import_module(module).__all__ if module == "primir" else module not in MODEL_MODULES


def python_api() -> str:
    """Directives for mkdocstrings, which looks for each object where it is defined."""
    parts = []
    for module in _own_modules():
        parts.append(f"## {module}\n")
        for name, member in _offered(importlib.import_module(module)).items():
            if _is_own(module, name):
                parts.append(f"::: {member.__module__}.{member.__qualname__}\n")
    return "\n".join(parts)


def _entry(name: str, member: Any) -> str:
    try:
        signature = inspect.signature(member)
    except ValueError:
        parameters = "(...)"
    else:
        bare = [each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"]
        parameters = re.sub(r"<(?:class '|function )?([\w.]*)[^>]*>", r"\1", str(inspect.Signature(bare)))
    summary = " ".join(inspect.cleandoc(member.__doc__ or "").partition("\n\n")[0].split())
    return f"- `{name}{parameters}` {summary}".rstrip()


def model_api() -> str:
    """One line for each name, since MindSpore's manual describes them."""
    parts = []
    for module in MODEL_MODULES:
        members = {
            name: member
            for name, member in _offered(importlib.import_module(module)).items()
            if not _is_own(module, name)
        }
        parts += [f"\n## {module}\n", *(_entry(*item) for item in members.items())]
        for name, member in members.items():
            if f"{module}.{name}" in CLASSES_WITH_METHODS:
                parts += [f"\n### Methods of {name}\n", *(_entry(*item) for item in _offered(member).items())]
    return "\n".join(parts)


def ops() -> str:
    return op_reference.reference(read_ops(ROOT / "mindspore/core/ops/declarations")).partition("\n")[2]


REFERENCES: dict[str, Callable[[], str]] = {
    "reference/commands.md": commands,
    "reference/python.md": python_api,
    "reference/model-api.md": model_api,
    "reference/ops.md": ops,
}
