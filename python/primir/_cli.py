"""The `primir` command."""

import argparse
import contextlib
import json
import os
import signal
import sys
from collections.abc import Sequence

import primir
from primir import _export
from primir._check import Loaded, load, names_python_model, report_of
from primir._compile import Executable
from primir._errors import AllocationError, CheckpointError, Error, ModelError, UsageError
from primir._native import MindirModel, OnnxModel, TracedModel
from primir._report import Diagnostic, Report, counted, printable
from primir._why import why

FINE, MODEL_AT_FAULT, BAD_USAGE = 0, 1, 2


def binding(text: str) -> tuple[str, int]:
    name, _, size = text.rpartition("=")
    if not name or not size.strip().isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not like seq=512")
    return name.strip(), int(size)


def run_check(arguments: argparse.Namespace, model: Loaded, report: Report) -> None:
    print(json.dumps(report.to_dict()) if arguments.json else report)


def run_infer(arguments: argparse.Namespace, model: Loaded, report: Report) -> None:
    if not isinstance(model.checked, OnnxModel):
        raise UsageError("infer annotates ONNX files: for another model, use show")
    notes = list(report.diagnostics)
    if report.ok:
        model.checked.save_annotated(arguments.output)
        folders = {os.path.realpath(os.path.dirname(path)) for path in (arguments.model, arguments.output)}
        if model.checked.has_external_data and len(folders) > 1:
            notes.append(Diagnostic("warning", "the model's external data files must be copied beside the output", ""))
    print(*notes, report.summary, sep="\n", file=sys.stderr)


def run_show(arguments: argparse.Namespace, model: Loaded, report: Report) -> None:
    if model.program and model.program.trace.calls and not arguments.nodes:
        from primir._layer_table import layer_table

        print(layer_table(model.program), "", report, sep="\n")
        return
    if hasattr(model.checked, "dump"):
        print(model.checked.dump())
    print(*report.diagnostics, report.summary, sep="\n")


def run_why(arguments: argparse.Namespace, model: Loaded, report: Report) -> None:
    if isinstance(model.checked, OnnxModel | MindirModel | TracedModel):
        print(why(model.checked, arguments.value))
    if not report.ok:
        print(*report.diagnostics, report.summary, sep="\n")


def run_run(arguments: argparse.Namespace, model: Loaded, report: Report) -> None:
    if not report.ok:
        print(*report.diagnostics, report.summary, sep="\n", file=sys.stderr)
        return
    from primir import _npz  # It imports NumPy, which the other commands do without.

    inputs = _npz.read(arguments.inputs, report.inputs)
    results = Executable(model, threads=arguments.threads, debug=arguments.debug).run(inputs)
    _npz.write(arguments.output, {output.name: result for output, result in zip(report.outputs, results, strict=True)})


def run_export(arguments: argparse.Namespace, model: Loaded, report: Report) -> None:
    notes = list(report.diagnostics)
    if report.ok:
        warnings = _export.write(model, arguments.output, arguments.opset, arguments.external_weights)
        if model.program and model.program.trace.weights and not arguments.checkpoint:
            warnings.append("without --checkpoint, the weights are those that the model starts with")
        notes += [Diagnostic("warning", warning, "") for warning in warnings]
    print(*notes, report.summary, sep="\n", file=sys.stderr)


def run_ops(arguments: argparse.Namespace, model: Loaded, report: Report) -> None:
    if not report.ok:
        print(*report.diagnostics, report.summary, sep="\n", file=sys.stderr)
        return
    print(",".join(sorted(model.checked.as_graph().needed_ops())))  # type: ignore[union-attr]


def load_weights(model: Loaded, path: str) -> None:
    from primir._checkpoints import load_checkpoint, load_into
    from primir._graph import parameters_of

    if model.program:
        parameters = [parameter for parameter, _ in model.program.trace.weights.values()]
    else:
        parameters = parameters_of(model.checked.as_graph())  # type: ignore[union-attr]
    missing, _ = load_into(parameters, load_checkpoint(path), strict=False)
    if missing:
        raise CheckpointError("\n".join([f"{path!r} has no values for {counted(len(missing), 'parameter')}", *missing]))


def make_parser() -> argparse.ArgumentParser:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument(
        "model",
        metavar="MODEL",
        help="an ONNX or .mindir file, or a Python model as file.py:Net, package.module:Net or 'file.py:Net(depth=50)'",
    )
    common.add_argument(
        "--input", action="append", default=[], metavar="NAME=TYPE", help="an input's type, like 'x=f32[batch,3,H,W]'"
    )
    common.add_argument(
        "--dim", action="append", default=[], type=binding, metavar="NAME=SIZE", help="a symbol's size, like seq=512"
    )

    weighted = argparse.ArgumentParser(add_help=False, parents=[common])
    weighted.add_argument("--checkpoint", metavar="FILE", help="a .ckpt or .safetensors file with all the weights")

    parser = argparse.ArgumentParser(
        prog="primir",
        description="Check the dtypes and shapes of a tensor program for all input sizes, and run or export it.",
        epilog="Exit status: 0 if all is fine, 1 if the model is at fault, 2 for bad usage or an unreadable file.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    check = commands.add_parser("check", parents=[common], help="print the inputs, outputs, requirements and faults")
    check.add_argument("--json", action="store_true", help="print the report as JSON")
    check.set_defaults(run=run_check)
    infer = commands.add_parser("infer", parents=[common], help="write the model with the type of every value")
    infer.add_argument("-o", "--output", required=True, metavar="OUT.onnx", help="where to write it")
    infer.set_defaults(run=run_infer)
    show = commands.add_parser("show", parents=[common], help="print a Python model's layers, or the graph's nodes")
    show.add_argument("--nodes", action="store_true", help="print the nodes of a Python model too")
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
    run.set_defaults(run=run_run)

    export = commands.add_parser("export", parents=[weighted], help="write the model as MindIR or ONNX")
    export.add_argument("-o", "--output", required=True, metavar="OUT", help="OUT.mindir or OUT.onnx")
    export.add_argument("--opset", type=int, metavar="N", help="of an ONNX file, from 17 on")
    export.add_argument("--external-weights", action="store_true", help="put the weights in a file of their own")
    export.set_defaults(run=run_export)

    ops = commands.add_parser("ops", parents=[common], help="list the ops whose kernels it needs, for -DPRIMIR_OPS")
    ops.set_defaults(run=run_ops)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    # Like other filters, end quietly when interrupted or when the reader of the output goes away.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    parser = make_parser()
    arguments = parser.parse_args(argv)
    if len(dict(arguments.dim)) != len(set(arguments.dim)):
        parser.error("--dim gives one symbol two sizes")
    try:
        if names_python_model(arguments.model):
            primir.compat.install()
        with contextlib.redirect_stdout(sys.stderr):  # What a Python model prints is no part of the report.
            model = load(arguments.model, arguments.input, dict(arguments.dim))
        report = report_of(model.checked, model.advice)
        if report.ok and getattr(arguments, "checkpoint", None):
            load_weights(model, arguments.checkpoint)
        arguments.run(arguments, model, report)
        sys.stdout.flush()
    except Error as error:
        print("primir:", "\n        ".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        return MODEL_AT_FAULT if isinstance(error, ModelError | AllocationError) else BAD_USAGE
    except MemoryError:
        print("primir: out of memory", file=sys.stderr)
        return MODEL_AT_FAULT
    except OSError as error:
        print(f"primir: cannot write the output: {error.strerror}", file=sys.stderr)
        os._exit(BAD_USAGE)  # An ordinary exit would try to write it again.
    return FINE if report.ok else MODEL_AT_FAULT
