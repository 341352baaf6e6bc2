"""The time to trace and check ResNet-50 with a symbolic batch, height and width, beside PyTorch's and MindSpore's.

Each round is a new process. It builds the model and warms the tool up on a small network, and only then takes the time,
so no import is counted and nothing about ResNet is cached.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

ROUNDS = 3
MIN_SPEED_UP = 50


def with_primir() -> Callable[[], object]:
    import primir
    from examples.lenet import LeNet
    from examples.resnet import ResNet

    primir.check(LeNet(), "f32[batch,1,32,32]")
    net = ResNet(50)
    return lambda: primir.check(net, "f32[batch,3,H,W]")


def with_torch() -> Callable[[], object]:
    import torch
    import torchvision

    def export(net: Any) -> object:
        dynamic = dict.fromkeys((0, 2, 3), torch.export.Dim.DYNAMIC)
        return torch.export.export(net, (torch.zeros(2, 3, 224, 224),), dynamic_shapes=(dynamic,))

    export(torch.nn.Sequential(torch.nn.Conv2d(3, 8, 3), torch.nn.BatchNorm2d(8), torch.nn.ReLU()).eval())
    net = torchvision.models.resnet50().eval()
    return lambda: export(net)


def with_mindspore() -> Callable[[], object]:
    import mindcv

    import mindspore
    from mindspore import nn

    def compile_graph(net: Any) -> None:
        image = mindspore.Tensor(shape=[None, 3, None, None], dtype=mindspore.float32)
        net.set_inputs(image)
        net.compile(image)

    mindspore.set_context(mode=mindspore.GRAPH_MODE)
    compile_graph(nn.SequentialCell(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU()))
    net = mindcv.create_model("resnet50")
    net.init_parameters_data()
    return lambda: compile_graph(net)


TOOLS = {"primir": with_primir, "torch.export": with_torch, "mindspore": with_mindspore}


def seconds_of(tool: str, python: str) -> float:
    command = [python, "-m", "benchmarks.trace_speed", "--one", tool]
    return float(subprocess.check_output(command, env=os.environ | {"GLOG_v": "3"}).split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torch", default="build/oracles/bin/python", help="a Python with torch and torchvision")
    parser.add_argument("--mindspore", default="build/oracles/bin/python", help="a Python with mindspore and mindcv")
    parser.add_argument("--one", choices=TOOLS, help="print the seconds of one round")
    arguments = parser.parse_args()
    if arguments.one:
        work = TOOLS[arguments.one]()
        start = time.perf_counter()
        work()
        print(time.perf_counter() - start)
        return

    pythons = dict(zip(TOOLS, (sys.executable, arguments.torch, arguments.mindspore), strict=True))
    rounds = [{tool: seconds_of(tool, python) for tool, python in pythons.items()} for _ in range(ROUNDS)]
    medians = {tool: statistics.median(times[tool] for times in rounds) for tool in TOOLS}
    for tool, seconds in medians.items():
        print(f"{tool:14}{seconds * 1000:9.1f} ms{seconds / medians['primir']:7.0f} times")
    if medians["torch.export"] < MIN_SPEED_UP * medians["primir"]:
        sys.exit(f"primir must be {MIN_SPEED_UP} times as fast as torch.export")


if __name__ == "__main__":
    main()
