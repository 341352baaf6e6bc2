"""Run real MindSpore's own MindIR exports of the mindcv zoo.

`python -m benchmarks.zoo.mindir_import export RECORDS FOLDER` needs MindSpore and mindcv. It exports each model whose
values `benchmarks.zoo.record` has recorded, and running it again resumes. `... compare RECORDS FOLDER` needs primir,
and compares its results for those files with the recorded ones.
"""

import argparse
import os
import sys
from pathlib import Path

import numpy as np

from benchmarks.zoo import records, seeded

# These are also exported with a batch of any size.
DYNAMIC_FILES = ("resnet", "mobilenetv3", "shufflenetv2", "convnext", "mobilevit", "pvtv2", "pit", "xcit")
TOLERANCE = 1e-3


def recorded(folder: Path) -> list[tuple[records.Model, records.Values]]:
    """The models that have values, smallest first."""
    names = [path.name.removesuffix(".values.json") for path in folder.glob("*.values.json")]
    pairs = [(records.load_model(folder, name), records.load_values(folder, name)) for name in names]
    return sorted(((m, v) for m, v in pairs if m and v), key=lambda pair: pair[0]["parameter_count"] or 0)


def export(model: records.Model, values: records.Values, folder: Path) -> None:
    import mindspore
    from benchmarks.zoo import record

    record.skip_random_initialization()
    for batch in (seeded.BATCH, None) if model["file"] in DYNAMIC_FILES else (seeded.BATCH,):
        stem = folder / (model["name"] + ("" if batch else "-dynamic"))
        if stem.with_suffix(".mindir").exists() or stem.with_suffix(".error").exists():
            continue
        try:
            net = record.build(model["name"])
            records.set_weights(net, mindspore.Tensor, values["parameters"], values["gain"])
            shape = [3, model["own"]["height"], model["own"]["width"]]
            images = (
                mindspore.Tensor(np.zeros([batch, *shape], np.float32))
                if batch
                else mindspore.Tensor(shape=[None, *shape], dtype=mindspore.float32)
            )
            mindspore.export(net, images, file_name=str(stem), file_format="MINDIR")
        except Exception as error:
            stem.with_suffix(".error").write_text(records.describe_error(error))
    record.build.cache_clear()


def compare(model: records.Model, values: records.Values, path: Path) -> str | None:
    """What is wrong with primir's reading of the file, if anything."""
    import primir

    report = primir.check(path)
    if report.diagnostics:
        return report.diagnostics[0].message
    executable = primir.compile(path)
    images = seeded.images(seeded.BATCH, model["own"]["height"], model["own"]["width"])
    for batch in (seeded.BATCH, 1) if path.stem.endswith("-dynamic") else (seeded.BATCH,):
        output = executable.run({report.inputs[0].name: images[:batch]})[0]
        expected = np.array(values["output"], np.float32)[:batch]
        if output.shape != expected.shape:
            return f"the output has the shape {output.shape}, not {expected.shape}"
        if not (error := np.abs(output - expected).max()) <= TOLERANCE:
            return f"the output differs by {error:.2g}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("half", choices=("export", "compare"))
    parser.add_argument("records", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="only these models")
    arguments = parser.parse_args()
    os.environ.setdefault("ONEDNN_MAX_CPU_ISA", "AVX2")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    outcomes = []
    for model, values in recorded(arguments.records):
        if arguments.names and model["name"] not in arguments.names:
            continue
        if arguments.half == "export":
            print(model["name"], flush=True)
            export(model, values, arguments.folder)
            continue
        for stem in (model["name"], model["name"] + "-dynamic"):
            path = arguments.folder / f"{stem}.mindir"
            if path.exists():
                try:
                    outcomes.append(compare(model, values, path))
                except (ValueError, TypeError, OSError) as error:
                    outcomes.append(records.describe_error(error))
                print(f"{stem:36}{outcomes[-1] or 'matches'}", flush=True)
            elif path.with_suffix(".error").exists():
                print(f"{stem:36}MindSpore cannot export it", flush=True)
    if arguments.half == "compare":
        print(f"{outcomes.count(None)} of {len(outcomes)} files match")
    return int(any(outcomes))


if __name__ == "__main__":
    sys.exit(main())
