"""The parts of `primir --help` and `primir --version` that are not about one option."""

import argparse

EXAMPLES = {
    "": """\
examples:
  primir check model.onnx
  primir check net.py:Net --input 'x=f32[batch,3,H,W]'
  primir show model.onnx --html -o report.html
  primir COMMAND --help

Exit status: 0 if all is fine, 1 if the model is at fault, 2 for bad usage or
an unreadable file.""",
    "check": """\
examples:
  primir check model.onnx --dim seq=512
  primir check 'net.py:Net(depth=50)' --input 'x=f32[batch,3,H,W]'
  primir check models/*.onnx --warnings-as-errors --sarif > primir.sarif""",
    "infer": """\
example:
  primir infer model.onnx -o typed.onnx""",
    "show": """\
examples:
  primir show model.onnx --dim batch=8 --dim seq=512
  primir show model.onnx --dim seq=512 --fit batch --memory 8GB
  primir show model.onnx --html -o report.html""",
    "why": """\
example:
  primir why model.onnx logits""",
    "run": """\
example:
  primir run model.onnx inputs.npz -o outputs.npz""",
    "export": """\
example:
  primir export net.py:Net --input 'x=f32[batch,3,H,W]' --checkpoint net.ckpt -o net.onnx""",
    "ops": """\
example:
  primir ops model.mindir""",
}


class Version(argparse.Action):
    """argparse's own action needs the version at every start, and looking it up is slower than a check."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib import metadata

        print("primir", metadata.version("primir"))
        parser.exit()
