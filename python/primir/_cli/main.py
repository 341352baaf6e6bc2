"""The `primir` command."""

import argparse
import contextlib
import importlib
import os
import signal
import sys
from collections.abc import Sequence

from primir._base.errors import Error
from primir._cli.help import EPILOG, Version
from primir._cli.status import BAD_USAGE, MODEL_AT_FAULT, complain

_COMMANDS = ("check", "verify", "diff", "infer", "show", "why", "run", "bench", "simplify", "export", "ops")


def load_plugins(sources: list[str]) -> None:
    for source in sources:
        from primir.onnx.rules import load_plugin

        load_plugin(source)


def make_parser(names: Sequence[str] = _COMMANDS) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="primir",
        description="Check the dtypes and shapes of a tensor program for all input sizes,\nand run or export it.",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=Version, nargs=0, help="print the version and exit")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in names:
        command = importlib.import_module(f"primir._cli.{name}")
        own = commands.add_parser(
            name, help=command.HELP, epilog=command.EXAMPLES, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        command.add_to(own)
        own.set_defaults(run=command.run)
    return parser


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
    argv = sys.argv[1:] if argv is None else argv
    # The other commands would take a tenth of the time to start.
    parser = make_parser(argv[:1] if argv and argv[0] in _COMMANDS else _COMMANDS)
    arguments = parser.parse_args(argv)
    if len(dict(arguments.dim)) != len(set(arguments.dim)):
        parser.error("--dim gives one symbol two sizes")
    if len(dict(arguments.values)) != len(arguments.values):
        parser.error("--value names one input twice")
    try:
        with contextlib.redirect_stdout(sys.stderr):
            load_plugins(arguments.plugin)
        status: int = arguments.run(arguments)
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
