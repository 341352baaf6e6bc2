"""The `primir` command."""

import argparse
import contextlib
import json
import os
import signal
import sys
from collections.abc import Sequence
from dataclasses import replace

import primir
from primir import _export
from primir._check import Loaded, load, names_python_model, report_of
from primir._compile import Executable
from primir._errors import AllocationError, CheckpointError, Error, ModelError, UsageError
from primir._help import EXAMPLES, Version
from primir._imports import own_imports
from primir._native import MindirModel, OnnxModel, TracedModel, write_atomically
from primir._report import LABEL_WIDTH, Diagnostic, Report, counted, printable
from primir._terminal import print_findings
from primir._why import why

FINE, MODEL_AT_FAULT, BAD_USAGE = 0, 1, 2


def binding(text: str) -> tuple[str, int]:
    name, _, size = text.rpartition("=")
    if not name or not size.strip().isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not like seq=512")
    return name.strip(), int(size)


def byte_count(text: str) -> int:
    from primir._show.units import parse_bytes

    if (count := parse_bytes(text)) is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not like 8GB or 512MiB")
    return count


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 on")
    return int(text)


def run_infer(arguments: argparse.Namespace, model: Loaded, report: Report) -> None:
    if not isinstance(model.checked, OnnxModel):
        raise UsageError("infer annotates ONNX files: for another model, use show")
    notes = list(report.diagnostics)
    if report.ok and not model.checked.save_annotated(arguments.output):
        notes.append(Diagnostic("warning", "the model's external data files must be copied beside the output", ""))
    print_findings(*notes, report.summary, file=sys.stderr)


def run_show(arguments: argparse.Namespace, model: Loaded, report: Report) -> None:
    from primir._show.command import show

    show(arguments, model, report)


def run_why(arguments: argparse.Namespace, model: Loaded, report: Report) -> None:
    if isinstance(model.checked, OnnxModel | MindirModel | TracedModel):
        print(why(model.checked, arguments.value))
    if not report.ok:
        print_findings(*report.diagnostics, report.summary)


def run_run(arguments: argparse.Namespace, model: Loaded, report: Report) -> None:
    if not report.ok:
        print_findings(*report.diagnostics, report.summary, file=sys.stderr)
        return
    from primir import _npz  # It imports NumPy, which the other commands do without.

    _npz.require_tensors(report.inputs, report.outputs)
    inputs = _npz.read(arguments.inputs, report.inputs)
    executable = Executable(model, threads=arguments.threads, debug=arguments.debug, skip=arguments.skip)
    named = zip(report.outputs, executable.run(inputs), strict=True)
    _npz.write(arguments.output, {output.name: result for output, result in named if result is not None})
    if arguments.profile or arguments.trace:
        profile = executable.profile(inputs)
        if arguments.trace:
            write_atomically(arguments.trace, json.dumps(profile.chrome_trace()).encode())
        if arguments.profile:
            print(profile)


def run_export(arguments: argparse.Namespace, model: Loaded, report: Report) -> None:
    notes = list(report.diagnostics)
    if report.ok:
        warnings = _export.write(model, arguments.output, arguments.opset, arguments.external_weights)
        if model.program and model.program.trace.weights and not arguments.checkpoint:
            warnings.append("without --checkpoint, the weights are those that the model starts with")
        notes += [Diagnostic("warning", warning, "") for warning in warnings]
    print_findings(*notes, report.summary, file=sys.stderr)


def run_ops(arguments: argparse.Namespace, model: Loaded, report: Report) -> None:
    if not report.ok:
        print_findings(*report.diagnostics, report.summary, file=sys.stderr)
        return
    print(",".join(sorted(model.checked.as_graph().needed_ops())))  # type: ignore[union-attr]


def load_weights(model: Loaded, path: str) -> None:
    from primir._checkpoints import load_checkpoint, load_into
    from primir._graph import parameters_of

    if model.program:
        parameters = [parameter for parameter, _ in model.program.trace.weights.values()]
    else:
        parameters = parameters_of(model.checked.as_graph())  # type: ignore[union-attr]
    missing, _ = load_into(parameters, load_checkpoint(path), strict=False, empties=True)
    if missing:
        raise CheckpointError("\n".join([f"{path!r} has no values for {counted(len(missing), 'parameter')}", *missing]))


def load_plugins(sources: list[str]) -> None:
    for source in sources:
        from primir.onnx.rules import load_plugin

        load_plugin(source)


def make_parser() -> argparse.ArgumentParser:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument(
        "--input", action="append", default=[], metavar="NAME=TYPE", help="an input's type, like 'x=f32[batch,3,H,W]'"
    )
    common.add_argument(
        "--dim", action="append", default=[], type=binding, metavar="NAME=SIZE", help="a symbol's size, like seq=512"
    )
    common.add_argument(
        "--plugin",
        action="append",
        default=[],
        metavar="FILE",
        help="a .py file, a module or a shared library with rules for other ONNX operators",
    )

    model_help = (
        "an ONNX or .mindir file, or a Python model as file.py:Net, package.module:Net or 'file.py:Net(depth=50)'"
    )
    several = argparse.ArgumentParser(add_help=False, parents=[common])
    several.add_argument("models", nargs="+", metavar="MODEL", help=model_help)
    common.add_argument("model", metavar="MODEL", help=model_help)

    weighted = argparse.ArgumentParser(add_help=False, parents=[common])
    weighted.add_argument("--checkpoint", metavar="FILE", help="a .ckpt or .safetensors file with all the weights")

    parser = argparse.ArgumentParser(
        prog="primir",
        description="Check the dtypes and shapes of a tensor program for all input sizes,\nand run or export it.",
    )
    parser.add_argument("--version", action=Version, nargs=0, help="print the version and exit")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    check = commands.add_parser("check", parents=[several], help="print the inputs, outputs, requirements and faults")
    form = check.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print each report as one line of JSON")
    form.add_argument("--sarif", action="store_true", help="print the errors and warnings as SARIF 2.1.0")
    check.add_argument("--warnings-as-errors", action="store_true", help="let a warning fail the check")
    infer = commands.add_parser("infer", parents=[common], help="write the model with the type of every value")
    infer.add_argument("-o", "--output", required=True, metavar="OUT.onnx", help="where to write it")
    infer.set_defaults(run=run_infer)
    show = commands.add_parser("show", parents=[common], help="print the graph and its costs, or write them as a page")
    show.add_argument("--nodes", action="store_true", help="print every node with its costs")
    show.add_argument("--levels", type=positive, metavar="N", help="print the costs of layers down to this depth")
    form = show.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print the report and the costs as JSON")
    form.add_argument("--html", action="store_true", help="write a page that works offline")
    form.add_argument("--fit", metavar="NAME", help="print the largest size that this symbol can have")
    show.add_argument("--memory", type=byte_count, metavar="BYTES", help="for --fit: a budget such as 8GB or 512MiB")
    show.add_argument("-o", "--output", metavar="OUT.html", help="for --html: a file instead of standard output")
    show.set_defaults(run=run_show)
    explain = commands.add_parser("why", parents=[common], help="trace each size of a value back to where it is made")
    explain.add_argument(
        "value", metavar="VALUE", help="a value or a node; or a Python model's output, layer or file:line"
    )
    explain.set_defaults(run=run_why)
    run = commands.add_parser("run", parents=[weighted], help="compile the model and run it")
    run.add_argument("inputs", metavar="INPUTS.npz", help="an array for each input, as numpy.savez writes them")
    run.add_argument("-o", "--output", required=True, metavar="OUTPUTS.npz", help="where to write the outputs")
    run.add_argument("--threads", type=int, metavar="N", help="by default, one for each core")
    run.add_argument("--debug", action="store_true", help="compare each node's real shape with the inferred one")
    run.add_argument("--profile", action="store_true", help="run again, and print the time of each op and step")
    run.add_argument("--trace", metavar="OUT.json", help="run again, and write the steps in Chrome's trace format")
    run.add_argument("--skip", action="append", default=[], metavar="PASS", help="leave out an optimisation, or all")
    run.set_defaults(run=run_run)

    export = commands.add_parser("export", parents=[weighted], help="write the model as MindIR or ONNX")
    export.add_argument("-o", "--output", required=True, metavar="OUT", help="OUT.mindir or OUT.onnx")
    export.add_argument("--opset", type=int, metavar="N", help="of an ONNX file, from 17 on")
    export.add_argument("--external-weights", action="store_true", help="put the weights in a file of their own")
    export.set_defaults(run=run_export)

    ops = commands.add_parser("ops", parents=[common], help="list the ops whose kernels it needs, for -DPRIMIR_OPS")
    ops.set_defaults(run=run_ops)

    for name, command in [("", parser), *commands.choices.items()]:
        command.epilog, command.formatter_class = EXAMPLES.get(name), argparse.RawDescriptionHelpFormatter
    return parser


def load_model(name: str, arguments: argparse.Namespace) -> tuple[Loaded, Report]:
    if names_python_model(name):
        primir.compat.install()
    with contextlib.redirect_stdout(sys.stderr):  # What a Python model prints is no part of the report.
        for_inference = getattr(arguments, "run", None) is run_export and _export.is_onnx(arguments.output)
        model = load(name, arguments.input, dict(arguments.dim), for_inference=for_inference)
    return model, report_of(model.checked, model.advice)


def complain(error: Error, about: str = "") -> int:
    """Gives the exit status."""
    sys.stdout.flush()
    print("primir:", "\n        ".join(map(printable, f"{about}{error}".split("\n"))), file=sys.stderr)
    return MODEL_AT_FAULT if isinstance(error, ModelError | AllocationError) else BAD_USAGE


def check_models(arguments: argparse.Namespace) -> int:
    """A model that cannot be read does not keep the others from being checked. The worst status counts."""
    several = len(arguments.models) > 1
    outcomes: list[tuple[str, Report | Error]] = []
    statuses = []
    for name in arguments.models:
        try:
            with own_imports() if several else contextlib.nullcontext():
                report = load_model(name, arguments)[1]
        except Error as error:
            statuses.append(complain(error, f"{printable(name)}: " * several))
            outcomes.append((name, error))
            continue
        if arguments.warnings_as_errors:
            report = replace(report, diagnostics=tuple(replace(d, severity="error") for d in report.diagnostics))
        statuses.append(FINE if report.ok else MODEL_AT_FAULT)
        if arguments.sarif:
            outcomes.append((name, report))
        elif arguments.json:
            print(json.dumps(({"model": name} if several else {}) | report.to_dict()))
        else:
            print_findings(*([f"{'model':{LABEL_WIDTH}}{printable(name)}", report, ""] if several else [report]))
    if arguments.sarif:
        from primir._sarif import sarif_of

        print(json.dumps(sarif_of(outcomes), indent=2))
    elif several and not arguments.json:
        failed, models = len(statuses) - statuses.count(FINE), counted(len(statuses), "model")
        print_findings(f"failed: {failed:,} of {models}" if failed else f"ok: {models}")
    return max(statuses)


def run_on_model(arguments: argparse.Namespace) -> int:
    model, report = load_model(arguments.model, arguments)
    if report.ok and getattr(arguments, "checkpoint", None):
        load_weights(model, arguments.checkpoint)
    arguments.run(arguments, model, report)
    return FINE if report.ok else MODEL_AT_FAULT


def fill_closed_streams() -> None:
    """A closed standard stream would otherwise be the next file that is opened, and get what is printed."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(descriptor, "w", closefd=False))  # noqa: SIM115


def main(argv: Sequence[str] | None = None) -> int:
    # Like other filters, end quietly when interrupted or when the reader of the output goes away.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    fill_closed_streams()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    parser = make_parser()
    arguments = parser.parse_args(argv)
    if len(dict(arguments.dim)) != len(set(arguments.dim)):
        parser.error("--dim gives one symbol two sizes")
    try:
        with contextlib.redirect_stdout(sys.stderr):
            load_plugins(arguments.plugin)
        status = check_models(arguments) if "models" in arguments else run_on_model(arguments)
        sys.stdout.flush()
    except Error as error:
        return complain(error)
    except MemoryError:
        print("primir: out of memory", file=sys.stderr)
        return MODEL_AT_FAULT
    except OSError as error:
        print(f"primir: cannot write the output: {error.strerror}", file=sys.stderr)
        os._exit(BAD_USAGE)  # An ordinary exit would try to write it again.
    return status
