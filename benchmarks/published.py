"""Runs ONNX files that other projects publish, compares the results with ONNX Runtime's, and times them."""

import argparse
from pathlib import Path

import numpy as np

import primir
from benchmarks import peers
from benchmarks.published_files import FILES, File, fetched

THREADS = 2


def difference(executable: primir.Executable, model: Path, file: File) -> str | None:
    """The first way in which a result is not ONNX Runtime's."""
    session = peers.session_for(model, THREADS, exact=True)
    for feed in file.feeds:
        results = zip(session.get_outputs(), executable.run(feed), session.run(None, feed), strict=True)
        for output, ours, theirs in results:
            if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
                return f"{output.name} is {ours.dtype}{list(ours.shape)}, not {theirs.dtype}{list(theirs.shape)}"
            error, largest = np.abs(ours - theirs).max(), np.abs(theirs).max()
            # Written so that a NaN fails.
            if not error <= file.tolerance * largest + 1e-6:
                return f"{output.name} is off by {error:.3g}, where it reaches {largest:.3g}"
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the files are kept")
    parser.add_argument("names", nargs="*", help=f"by default all: {', '.join(FILES)}")
    parser.add_argument("--no-timing", action="store_true", help="only compare the results")
    options = parser.parse_intermixed_args()
    names = options.names or list(FILES)
    if unknown := [name for name in names if name not in FILES]:
        parser.error(f"there is no file called {unknown[0]}")
    if not options.no_timing:
        print(peers.HEADING)
    failures, timings = 0, []
    for name in names:
        model = fetched(name, options.folder)
        try:
            executable = primir.compile(model, threads=THREADS)
            fault = difference(executable, model, FILES[name])
        except primir.Error as error:
            fault = str(error).splitlines()[0]
        failures += fault is not None
        if fault is not None or options.no_timing:
            print(f"{name:24}{fault or 'agrees'}", flush=True)
            continue
        timings.append(peers.race(executable, model, FILES[name].feeds[0], THREADS))
        print(timings[-1].row(name), flush=True)
    if timings:
        print(peers.summary(timings))
    print(f"{len(names) - failures} passed, {failures} failed")
    raise SystemExit(1 if failures else 0)


if __name__ == "__main__":
    main()
