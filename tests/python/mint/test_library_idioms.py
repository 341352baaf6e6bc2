"""What the code of transformers and diffusers asks of cells and tensors, beyond `mint`."""

import pytest

import primir
from primir import DTypeError, ShapeError, Tensor, TraceError, UsageError, nn, ops


class Shifted(nn.Cell):
    def __init__(self):
        super().__init__()
        self.register_buffer("shift", ops.arange(4), persistent=False)
        self.register_buffer("absent", None)

    def construct(self, x):
        return x + self.shift[: x.shape[0]]


def test_a_buffer_is_listed_by_its_path_and_is_no_parameter():
    net = nn.SequentialCell(Shifted(), Shifted())
    net[1].shift = net[0].shift
    assert [name for name, _ in net.named_buffers()] == ["0.shift"]
    assert [name for name, _ in net.named_buffers("net", remove_duplicate=False)] == ["net.0.shift", "net.1.shift"]
    assert list(net.buffers(recurse=False)) == list(net.get_parameters()) == []
    del net[0].shift, net[1].shift
    assert list(net.buffers()) == []


def test_a_graph_follows_a_buffer_that_is_registered_again():
    net = Shifted()
    net.set_inputs("i64[n]")
    assert net(Tensor([5, 5])).tolist() == [5, 6]
    net.register_buffer("shift", Tensor([7, 9]))
    assert net(Tensor([5, 5])).tolist() == [12, 14]


@pytest.mark.parametrize(
    ("name", "value", "error"), [("a.b", None, UsageError), ("construct", None, UsageError), ("a", 1, DTypeError)]
)
def test_a_bad_buffer_is_refused(name, value, error):
    with pytest.raises(error, match="buffer"):
        Shifted().register_buffer(name, value)


def test_only_the_first_item_of_a_symbolic_axis_can_be_drawn():
    report = primir.check(lambda x: next(iter(x)), "f32[n,3]")
    assert report.outputs[0].shape == (3,) and [needed.condition for needed in report.requires] == ["n >= 1"]
    with pytest.raises(TraceError, match="iterating over a tensor needs its length"):
        primir.check(lambda x: (next(rows := iter(x)), next(rows)), "f32[n,3]")


def test_the_size_that_repeat_interleave_is_told_must_be_right():
    assert Tensor([1, 2]).repeat_interleave(2, output_size=4).tolist() == [1, 1, 2, 2]
    with pytest.raises(ShapeError, match="output_size is 3, but the repeats give 4"):
        Tensor([[1, 2]]).repeat_interleave(2, dim=1, output_size=3)


def test_uniform_gives_a_new_tensor():
    x = ops.zeros(500)
    drawn = x.uniform(2.0, 3.0)
    assert 2 <= drawn.min() < 2.1 and 2.9 < drawn.max() <= 3 and not x.any()
