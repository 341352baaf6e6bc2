"""The options that name and describe a model, and loading it by them."""

import argparse
import contextlib
import json
import shlex
import sys

from primir._base.errors import CheckpointError
from primir._base.report import Report, counted
from primir._checking.files import names_python_model
from primir._checking.reports import report_of
from primir._driver.loading import Loaded, load

_MODEL_HELP = (
    "an ONNX or .mindir file, or a Python model as file.py:Net, package.module:Net, 'file.py:Net(depth=50)' or "
    "'file.py:Net(yaml(\"net.yaml\"))'"
)


def _binding(text: str) -> tuple[str, int]:
    name, _, size = text.rpartition("=")
    if not name or not size.strip().isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not like seq=512")
    return name.strip(), int(size)


def _value(text: str) -> tuple[str, object]:
    name, _, value = text.rpartition("=")
    with contextlib.suppress(ValueError, RecursionError):
        if name:
            return name.strip(), json.loads(value.replace("True", "true").replace("False", "false"))
    raise argparse.ArgumentTypeError(f"{text!r} is not like sr=16000, use_cache=true or size=[480,640]")


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"cannot read {text!r}: {error}") from None


def add_plugins(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--plugin",
        action="append",
        default=[],
        metavar="FILE",
        help="a .py file, a module or a shared library with rules for other ONNX operators",
    )


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--input", action="append", default=[], metavar="NAME=TYPE", help="an input's type, like 'x=f32[batch,3,H,W]'"
    )
    parser.add_argument(
        "--dim", action="append", default=[], type=_binding, metavar="NAME=SIZE", help="a symbol's size, like seq=512"
    )
    parser.add_argument(
        "--value",
        action="append",
        default=[],
        type=_value,
        dest="values",
        metavar="NAME=VALUE",
        help="make a small input of an ONNX model a constant, like sr=16000",
    )
    add_plugins(parser)
    parser.add_argument(
        "--args",
        action="extend",
        default=[],
        type=_words,
        metavar="TEXT",
        help="the command line that a Python model's file sees, like --args='--config_path net.yaml'",
    )


def add_model(
    parser: argparse.ArgumentParser, *, several: bool = False, with_weights: bool = False, only_onnx: bool = False
) -> None:
    add_model_options(parser)
    if several:
        parser.add_argument("models", nargs="+", metavar="MODEL", help=_MODEL_HELP)
    else:
        parser.add_argument("model", metavar="MODEL", help="an ONNX file" if only_onnx else _MODEL_HELP)
    if with_weights:
        parser.add_argument("--checkpoint", metavar="FILE", help="all the weights, as .ckpt, .safetensors or .pt")


def _load_weights(model: Loaded, path: str) -> None:
    from primir.nn._saving.checkpoints import load_checkpoint, load_into
    from primir.nn._saving.graph import parameters_of

    if model.program:
        parameters = [parameter for parameter, _ in model.program.trace.weights.values()]
    else:
        parameters = parameters_of(model.checked.as_graph())  # type: ignore[attr-defined]
    missing, _ = load_into(parameters, load_checkpoint(path), strict=False, empties=True)
    if missing:
        raise CheckpointError("\n".join([f"{path!r} has no values for {counted(len(missing), 'parameter')}", *missing]))


def load_model(
    name: str,
    arguments: argparse.Namespace,
    *,
    for_inference: bool = False,
    to_run: bool = False,
    to_export: bool = False,
) -> tuple[Loaded, Report]:
    if names_python_model(name):
        from primir import compat

        compat.install()
    with contextlib.redirect_stdout(sys.stderr):  # What a Python model prints is no part of the report.
        model = load(
            name,
            arguments.input,
            dict(arguments.dim),
            values=dict(arguments.values),
            for_inference=for_inference,
            to_export=to_export,
            to_run=to_run,
            file_arguments=arguments.args,
            checkpoint=getattr(arguments, "checkpoint", None),
        )
    report = report_of(model.checked, model.advice)
    if report.ok and getattr(arguments, "checkpoint", None) and not model.is_torch:
        _load_weights(model, arguments.checkpoint)
    return model, report
