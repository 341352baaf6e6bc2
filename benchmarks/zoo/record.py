"""Record how real MindSpore runs the mindcv model zoo.

Run `python -m benchmarks.zoo.record FOLDER` with a Python that has MindSpore and mindcv. Running it again resumes.
"""

import argparse
import functools
import json
import math
import os
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mindcv
import numpy as np
from mindspore.common import Tensor, initializer
from mindspore.device_manager import set_device
from numpy.typing import NDArray

from benchmarks.zoo import records, seeded

# Files whose default configs do not give the size. These come from constructors, docstrings and the papers.
FILE_SIZES = {"inceptionv3": 299, "inceptionv4": 299, "xception": 299, "mobilevit": 256, "swintransformerv2": 256}
# What to add to the height and width for a second size, in order of preference.
ENLARGEMENTS = ((32, 64), (32, 32), (64, 64))
# Well below the tolerance of the comparison. The attention of XCiT is chaotic at a gain of 1.
MAX_NOISE = 5e-5
# The step in progress, which takes the blame if the worker dies.
CURRENT = "current"


def own_size(name: str, file: str) -> int:
    if configured := mindcv.models.get_pretrained_cfg_value(name, "input_size"):
        return int(configured[-1])
    if named := re.fullmatch(r"mobilenet_v2_\d+_(\d+)", name):
        return int(named[1])
    return FILE_SIZES.get(file, 224)


def skip_random_initialization() -> None:
    """Start random weights at zero: drawing them takes longer than running, and no recorded value depends on them."""
    for kind in ("Normal", "TruncatedNormal", "Uniform", "HeNormal", "HeUniform", "XavierNormal", "XavierUniform"):
        getattr(initializer, kind)._initialize = lambda _, array: array.fill(0)


@functools.lru_cache(maxsize=1)
def build(name: str) -> Any:
    return mindcv.create_model(name)


def call(name: str, images: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.array(build(name)(Tensor(images)).asnumpy())


def rms(array: NDArray[np.float32]) -> float:
    return math.sqrt(np.mean(np.square(array, dtype=np.float64)))


def measure_values(name: str, size: int) -> records.Values:
    """Bisect for the gain that gives outputs of a magnitude around 1, and does not amplify rounding errors."""
    parameters = records.describe_parameters(build(name))
    images = seeded.images(seeded.BATCH, size, size)
    low, high = 0.25, 4.0
    for _ in range(14):
        gain = round(math.sqrt(low * high), 4)
        records.set_weights(build(name), Tensor, parameters, gain)
        output = call(name, images)
        if rms(output) < 0.4:
            low = gain
            continue
        if rms(output) <= 1.6:
            noise = float(np.abs(call(name, np.nextafter(images, np.float32(np.inf))) - output).max())
            if noise <= MAX_NOISE:
                break
        high = gain
    else:
        raise ArithmeticError("no gain gives stable outputs around 1")
    return records.Values(
        gain=gain,
        magnitude=rms(output),
        dependence=rms(output[0] - output[1]),
        noise=noise,
        parameters=parameters,
        output=output.tolist(),
    )


class Recorder:
    """Records the models of one file, in steps whose results are kept."""

    def __init__(self, folder: Path, file: str) -> None:
        self.folder = folder
        self.file = file
        self.names: list[str] = mindcv.list_models(module=file)

    def step(self, key: str, action: Callable[[], Any]) -> dict[str, Any]:
        """`{"result": ...}` or `{"error": ...}`, from an earlier attempt if there was one."""
        path = self.folder / "steps" / f"{key}.json"
        if not path.exists():
            (self.folder / CURRENT).write_text(path.name)
            try:
                outcome = {"result": action()}
            except Exception as error:
                outcome = {"error": records.describe_error(error)}
            records.write(path, outcome)
            (self.folder / CURRENT).unlink()
        return dict(json.loads(path.read_bytes()))

    def built(self, name: str) -> dict[str, Any]:
        """The step that builds the model and counts its parameters."""
        return self.step(f"{name}.count", lambda: sum(math.prod(p.shape) for p in build(name).get_parameters()))

    def run(self, name: str, height: int, width: int) -> records.Run:
        outcome = self.built(name)
        if "result" in outcome:
            outcome = self.step(f"{name}.{height}x{width}", lambda: call(name, seeded.images(1, height, width)).shape)
        return records.Run(height=height, width=width, shape=outcome.get("result"), error=outcome.get("error"))

    def record_model(self, name: str) -> records.Model:
        size = own_size(name, self.file)
        own = self.run(name, size, size)
        others = []
        for taller, wider in () if own["error"] else ENLARGEMENTS:
            others.append(self.run(name, size + taller, size + wider))
            if not others[-1]["error"]:
                break
        count = self.built(name).get("result")
        model = records.Model(name=name, file=self.file, parameter_count=count, own=own, others=others)
        records.write(records.model_path(self.folder, name), model)
        return model

    def record_runs(self) -> None:
        for name in self.names:
            self.record_model(name)

    def record_values(self) -> None:
        """Record the values of the smallest model that runs."""
        counts = {name: count for name in self.names if (count := self.built(name).get("result"))}
        for name in sorted(counts, key=counts.__getitem__):
            own = self.record_model(name)["own"]
            if not own["error"]:
                outcome = self.step(f"{name}.values", functools.partial(measure_values, name, own["height"]))
                if "result" in outcome:
                    records.write(records.values_path(self.folder, name), outcome["result"])
                else:
                    print(f"{name}: no values: {outcome['error']}", flush=True)
                return


def supervise(folder: Path, phase: str, file: str) -> None:
    """Start workers until one finishes, recording each crash as the error of its step."""
    current = folder / CURRENT
    command = [sys.executable, "-m", "benchmarks.zoo.record", str(folder), "--worker", phase, file]
    current.unlink(missing_ok=True)
    while status := subprocess.run(command, check=False).returncode:
        if not current.exists():
            print(f"{file}: the worker ended with status {status} between steps", flush=True)
            return
        records.write(folder / "steps" / current.read_text(), {"error": f"crash with status {status}"})
        current.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--worker", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.worker:
        phase, file = arguments.worker
        set_device("CPU")
        skip_random_initialization()
        recorder = Recorder(arguments.folder, file)
        (recorder.record_values if phase == "values" else recorder.record_runs)()
        build.cache_clear()  # A cell that lives until exit prints errors from its finalizer.
        return
    # With AVX-512, the oneDNN in MindSpore 2.10 picks its reference convolution, which is many times slower.
    os.environ.setdefault("ONEDNN_MAX_CPU_ISA", "AVX2")
    (arguments.folder / "steps").mkdir(parents=True, exist_ok=True)
    for phase in ("values", "runs"):
        for file in mindcv.models.list_modules():
            print(phase, file, flush=True)
            supervise(arguments.folder, phase, file)


if __name__ == "__main__":
    main()
