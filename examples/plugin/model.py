"""Writes frames.onnx, which uses an operator that primir does not know."""

import onnx
import onnx.parser

TEXT = """
<ir_version: 10, opset_import: ["" : 18, "com.example" : 1]>
main (float[batch, samples] signal) => (loudest) {
  frames = com.example.Frames<length = 160>(signal)
  last = Constant<value_ints = [2]>()
  loudest = ReduceMax<keepdims = 0>(frames, last)
}
"""

if __name__ == "__main__":
    onnx.save(onnx.parser.parse_model(TEXT), "frames.onnx")
