"""Lists and tuples whose length is symbolic."""

import numpy as np
import onnxruntime
import pytest

import primir
from tests.python.pytorch.agreement import assert_agrees, assert_agrees_on_rows, conditions, torch, types


class Recurrent(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = torch.nn.LSTMCell(4, 3)

    def forward(self, x):
        state, outputs = None, []
        for step in x.unbind(1):
            state = self.cell(step, state)
            outputs.append(state[0])
        return torch.stack(outputs, 1)


def test_a_recurrent_loop(tmp_path):
    net, x = Recurrent(), torch.randn(2, 5, 4)
    report = assert_agrees(net, ["f32[n,t,4]"], [(2, 5, 4)], [(1, 1, 4)], [(0, 2, 4)])
    assert (types(report), conditions(report)) == (["float32[n, t, 3]"], ["t >= 1"])
    primir.export(net, "f32[n,t,4]", file_name=tmp_path / "net.onnx")
    [y] = onnxruntime.InferenceSession(tmp_path / "net.onnx").run(None, {"x": x.numpy()})
    np.testing.assert_allclose(y, net(x).detach(), 1e-4, 1e-5)


def in_chunks(x):
    parts = []
    for start in range(0, len(x), 2):
        parts.append(x[start : start + 2].softmax(0).t())
    return torch.cat(parts, 1)


def twice_a_trip(x):
    rows = [x.sum(0)]
    for i, row in enumerate(x):
        rows.append(row + rows[-1])
        rows += [row * i]
    rows.append(x[0])
    return torch.stack(rows)


def unpacking(x):
    first, second = x[:2]
    return torch.maximum(first, second)


@pytest.mark.parametrize(
    ("model", "result"),
    [
        (in_chunks, "float32[4, n]"),
        (twice_a_trip, "float32[2*n + 2, 4]"),
        (unpacking, "float32[4]"),
        (lambda x: torch.cat([part.softmax(0) for part in x.split(2)]), "float32[n, 4]"),
        (lambda x: torch.cat([x[: i + 1].mean(0) for i in range(len(x))]), "float32[4*n]"),
        (lambda x: torch.stack([torch.stack([a @ b for a in x]) for b in x]), "float32[n, n]"),
    ],
)
def test_the_length_is_a_formula(model, result):
    assert types(assert_agrees_on_rows(model, range(2, 6))) == [result]


def chosen_by_data(x):
    rows = []
    for row in x:
        if row.sum() > 2:
            break
        if row[0] > 0:
            rows.append(row)
    return torch.stack(rows) if rows else x[:0]


def test_data_may_decide_the_length():
    assert_agrees_on_rows(chosen_by_data, range(8))


def with_a_second_name(x):
    rows = []
    same = rows
    for row in x:
        rows.append(row)
    return torch.stack(same)


def changing_an_item(x):
    total, rows = torch.zeros(4), []
    for row in x:
        total += row
        rows.append(total)
    return torch.stack(rows)


@pytest.mark.parametrize(
    ("model", "says"),
    [
        (with_a_second_name, "is changed in a loop"),
        (changing_an_item, "whether the assignment"),
        (lambda x: [torch.relu(row) for row in x], "the number of items is n"),
        (lambda x: torch.stack([x[:i] for i in range(len(x))]), "may differ on axis 0"),
        (lambda x: len([(row, torch.relu(row)) for row in x]), "cannot hold a tuple"),
    ],
)
def test_what_one_tensor_cannot_stand_for_is_refused(model, says):
    with pytest.raises(primir.TraceError, match=says):
        primir.check(model, "f32[n,4]")
