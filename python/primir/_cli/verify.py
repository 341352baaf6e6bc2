"""`primir verify`."""

import argparse

from primir._cli.models import add_plugins

HELP = "compare models with their stated types and requirements"
EXAMPLES = """\
examples:
  primir verify
  primir verify vision/primir.toml speech/primir.toml

A file has a table like this for each model:
  [[model]]
  source = "net.py:Net"
  given = ["x=f32[batch,3,H,W]"]
  outputs = ["f32[batch,10]"]
  requires = ["H >= 32", "W >= 32"]"""


def add_to(parser: argparse.ArgumentParser) -> None:
    add_plugins(parser)
    parser.add_argument(
        "files", nargs="*", default=["primir.toml"], metavar="FILE", help="lists the models (default: primir.toml)"
    )
    parser.set_defaults(dim=[], values=[])


def run(arguments: argparse.Namespace) -> int:
    from primir._cli.verifying import verify  # The other commands start faster without it.

    return verify(arguments.files)
