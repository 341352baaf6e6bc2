"""Wall time and peak memory of a process that builds and checks the decoder example with 70 billion parameters."""

import sys
from pathlib import Path

from benchmarks.large_file import measure

MAX_SECONDS = 1
MAX_MEGABYTES = 200


def main() -> None:
    model = f"{Path(__file__).parents[1] / 'examples/decoder.py'}:decoder_70b"
    inputs = "--input", "ids=i32[batch,seq]", "--input", "cache=f32[80,2,batch,8,past,128]"
    seconds, megabytes = measure(Path(sys.executable).with_name("primir"), "check", model, *inputs)
    print(f"primir check{seconds:6.2f} s{megabytes:7,.0f} MB")
    if seconds >= MAX_SECONDS or megabytes >= MAX_MEGABYTES:
        sys.exit(f"it must stay under {MAX_SECONDS} s and {MAX_MEGABYTES} MB")


if __name__ == "__main__":
    main()
