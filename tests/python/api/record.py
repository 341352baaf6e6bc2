"""Stores MindSpore's results for the cases. Run it where MindSpore is installed, with the families to record:

python -m tests.python.api.record [FAMILY ...]

The family `signatures` holds those of MindSpore's whole API.
"""

import json
import lzma
import sys

import mindspore.common.initializer
import mindspore.numpy

import mindspore
from tests.python.api import signatures
from tests.python.api.cases import RECORDS, cases_of, families, flat


def described(array):
    values = array.ravel().tolist()
    if array.dtype.kind == "f":
        values = [float(f"{value:.7g}") for value in values]
    return [array.dtype.name, array.shape, values]


def record(case):
    runs, net = [], None
    for sizes in case.bindings:
        function, net = case.build(mindspore, case.oracle)
        runs.append([described(array) for array in flat(function(*map(mindspore.Tensor, case.arrays(sizes).values())))])
    parameters = [[p.name, p.shape, p.requires_grad] for p in net.get_parameters()] if case.net else []
    return {"runs": runs, "parameters": parameters}


def main(names):
    failures = 0
    for family in names or [*families(), "signatures"]:
        if family == "signatures":
            known = {name: text for name, text in signatures.signatures(mindspore).items() if text is not None}
            signatures.RECORD.write_bytes(lzma.compress(json.dumps(known).encode()))
            continue
        records = {}
        for case in cases_of(family):
            try:
                records[case.id] = record(case)
            except Exception as error:
                failures += 1
                print(f"MindSpore fails on {case.id}: {str(error).strip()[:300]}")
        (RECORDS / f"{family}.json.xz").write_bytes(lzma.compress(json.dumps(records).encode()))
    return failures


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) > 0)
