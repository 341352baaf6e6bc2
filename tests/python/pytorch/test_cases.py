"""Where the sides of a branch cannot be joined, more of the model is traced for each."""

import pytest

import primir
from tests.python.pytorch.agreement import assert_agrees, assert_agrees_on_rows, conditions, torch

nn, F = torch.nn, torch.nn.functional


def squeezed(x):
    return F.linear(x.squeeze(), torch.ones(2, 4))


def chunked(x):
    return torch.cat([part * len(part) for part in x.chunk(3)])


def with_another_axis(x):
    return x.sum(0 if len(x) > 2 else 1)


def with_a_longer_list(x):
    parts = [x]
    if len(x) % 2:
        parts.append(x[:1])
    return torch.cat(parts)


def with_a_variable_of_one_path(x):
    if len(x) > 2:
        y = torch.relu(x)
    return y if len(x) > 2 else x


def leaving_a_with(x):
    with torch.no_grad():
        if len(x) > 2:
            return x * 2
    return x


def with_a_number_or_a_tensor(x):
    scale = x.sum() if len(x) > 2 else 3.0
    return x * 2 if isinstance(scale, torch.Tensor) else x


def unless_empty(x):
    square = x @ x.t()
    peak = torch.max(square) if square[:, 1:].numel() > 0 else None
    return x if peak is None else x / peak


def starting_from_zero(x):
    total = 0
    for row in x:
        total = total + row
    return torch.relu(x) + total


@pytest.mark.parametrize(
    "model",
    [
        squeezed,
        chunked,
        with_another_axis,
        with_a_longer_list,
        with_a_variable_of_one_path,
        leaving_a_with,
        with_a_number_or_a_tensor,
        unless_empty,
        starting_from_zero,
    ],
)
def test_every_size_gets_its_values(model):
    assert conditions(assert_agrees_on_rows(model, range(6))) == []


def test_a_case_that_python_rejects_becomes_a_requirement():
    def halves(x):
        first, second = torch.chunk(x, 2)
        return first.sum() - second.sum()

    [condition] = conditions(assert_agrees_on_rows(halves, [0, 2, 3]))
    assert [n for n in range(5) if not eval(condition)] == [1]


def test_a_fault_of_all_cases_is_told_for_the_general_one():
    def model(x):
        total = None
        for row in x:
            total = row if total is None else total + row
        return total @ torch.ones(5)

    with pytest.raises(primir.ShapeError, match="inner sizes"):
        primir.check(model, "f32[n,4]")


def test_a_fault_that_the_model_catches_is_no_requirement():
    def model(x):
        if len(x) > 2:
            try:
                return x @ torch.ones(5, 4)
            except RuntimeError:
                return x
        return x

    assert not primir.check(model, "f32[n,4]", raise_on_error=False).ok


@pytest.mark.parametrize(
    "model",
    [
        lambda x: x.long() * (2 if len(x) > 2 else 0.5),
        lambda x: x.long() * max(len(x), 2.5),
        lambda x: x.long() * ((2 if x.sum() > 0 else 0.5) + 1),
        lambda x: x.half() * (x.sum(0) if len(x) > 2 else 1.0),
        lambda x: x.half().sum() + (x.sum() if x.sum() > 0 else 0),
    ],
)
def test_a_dtype_that_depends_on_the_path_is_refused(model):
    with pytest.raises(primir.DTypeError, match="on one path"):
        primir.check(model, "f32[n,4]")


def test_numbers_of_two_kinds_are_fine_where_the_dtype_stays():
    def model(x):
        total = x.sum() if x.sum() > 0 else 0
        return x * (2 if x.sum() > 0 else 0.5) + total / torch.sum(x > 0)

    assert_agrees_on_rows(model)


def test_a_module_is_traced_for_both_values_of_a_flag():
    class Causal(nn.Module):
        def __init__(self):
            super().__init__()
            self.net = nn.Transformer(4, 2, 1, 1, 8, batch_first=True)

        def forward(self, x):
            return self.net(x, x, tgt_mask=nn.Transformer.generate_square_subsequent_mask(x.size(1)))

    assert_agrees(Causal().eval(), ["f32[n,t,4]"], [(2, 3, 4)], [(1, 1, 4)])
