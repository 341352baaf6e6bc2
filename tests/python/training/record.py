"""Stores MindSpore's results for the uses and the scripts. Run it where MindSpore is installed, with those to record:

python -m tests.python.training.record [FAMILY ... | scripts]
"""

import json
import lzma
import sys

import mindspore
from tests.python.training import losses
from tests.python.training.uses import RECORDS, families, plain, uses_of


def main(names):
    failures = 0
    for family in names or [*families(), "scripts"]:
        if family == "scripts":
            uses = {path.stem: lambda _, path=path: losses.printed_by(path) for path in losses.SCRIPTS}
        else:
            uses = uses_of(family)
        records = {}
        for name, use in uses.items():
            try:
                records[name] = plain(use(mindspore))
            except Exception as error:
                failures += 1
                print(f"MindSpore fails on {name}: {str(error).strip()[:300]}")
        (RECORDS / f"{family}.json.xz").write_bytes(lzma.compress(json.dumps(records).encode()))
    return failures


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) > 0)
