"""The parts of `primir --help` and `primir --version` that are not about one option."""

import argparse

EPILOG = """\
examples:
  primir check model.onnx
  primir check net.py:Net --input 'x=f32[batch,3,H,W]'
  primir show model.onnx --html -o report.html
  primir COMMAND --help

Exit status: 0 if all is fine, 1 if the model is at fault, 2 for bad usage or
an unreadable file."""


class Version(argparse.Action):
    """argparse's own action needs the version at every start, and looking it up is slower than a check."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib import metadata

        print("primir", metadata.version("primir"))
        parser.exit()
