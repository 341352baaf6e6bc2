import json

import numpy as np

import primir
from tests.python.runtime.test_fusion import weighted

MODEL = weighted("float[n,30] x", "[dense] p = MatMul(x, w); [soft] y = Softmax(p)", "w:30,20")


def test_a_step_has_its_time_its_operations_and_its_bytes():
    executable = primir.compile(MODEL)
    feed = {"x": np.ones((5, 30), np.float32)}
    assert [step.op for step in executable.profile(feed).steps] == ["planning", "MatMul", "Softmax"]
    dense, soft = executable.profile(feed).steps
    assert (dense.where, dense.flops, dense.bytes) == ("dense", 2 * 5 * 30 * 20, 4 * (5 * 30 + 30 * 20 + 5 * 20))
    assert 0 < dense.seconds <= soft.start


def test_the_command_prints_a_profile_and_writes_a_trace(cli, save, tmp_path):
    np.savez(tmp_path / "in.npz", x=np.ones((5, 30), np.float32))
    result = cli("run", save(MODEL), "in.npz", "-o", "out.npz", "--profile", "--trace", "trace.json")
    assert all(part in result.stdout for part in ("GFLOP/s", "GB/s", "dense", "in 2 steps"))
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [(event["name"], event["ph"], event["args"]["where"]) for event in events] == [
        ("MatMul", "X", "dense"),
        ("Softmax", "X", "soft"),
    ]
    np.testing.assert_allclose(np.load(tmp_path / "out.npz")["y"].sum(1), 1, rtol=1e-5)
