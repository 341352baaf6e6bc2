"""Random orders, ownership of memory, and mistakes. The rest is compared with MindSpore in uses/datasets.py."""

import importlib
import itertools

import numpy as np
import pytest

import primir
from primir import dataset as ds
from primir._tensors import seed

COUNT = 40
ALL = list(range(COUNT))


@pytest.fixture(autouse=True)
def no_seed(monkeypatch):
    for module, name in ((seed, "_seed"), (ds.config, "_seed"), (ds.config, "_overridden")):
        monkeypatch.setattr(module, name, None)


def numbers(rows):
    return [int(row[0]) for row in rows]


def in_order():
    return ds.NumpySlicesDataset(ALL, shuffle=False)


SHUFFLED = pytest.mark.parametrize("make", [lambda: ds.NumpySlicesDataset(ALL), lambda: in_order().shuffle(COUNT)])


@SHUFFLED
def test_each_epoch_has_all_rows_in_an_order_of_its_own(make):
    data = make()
    iterator, state = data.create_tuple_iterator(), np.random.get_state()[1].copy()
    orders = [numbers(iterator), numbers(iterator), numbers(data)]
    assert all(sorted(order) == ALL for order in orders)
    assert len({*map(tuple, orders), tuple(ALL)}) == 4
    assert (np.random.get_state()[1] == state).all()


@SHUFFLED
@pytest.mark.parametrize("set_seed", [primir.set_seed, ds.config.set_seed])
def test_a_seed_makes_each_iterator_start_alike(make, set_seed):
    set_seed(3)
    iterator = make().create_tuple_iterator()
    assert numbers(iterator) == numbers(make()) != numbers(iterator)
    assert ds.config.get_seed() == 3


def test_the_seed_can_be_set_under_mindspores_name():
    primir.compat.install()
    try:
        importlib.import_module("mindspore.dataset").config.set_seed(7)
    finally:
        primir.compat.uninstall()
    assert ds.config.get_seed() == 7


def test_a_small_buffer_moves_no_row_far_forward():
    assert all(row < position + 4 for position, row in enumerate(numbers(in_order().shuffle(4))))


@pytest.mark.parametrize("staged", [lambda data: data, lambda data: data.map(lambda x: x)])
@pytest.mark.parametrize("randomize", [False, True])
def test_the_parts_of_a_shuffled_dataset_never_mix(staged, randomize):
    parts = staged(ds.NumpySlicesDataset(ALL)).split([0.75, 0.25], randomize)
    first, again = ([sorted(numbers(part)) for part in parts] for _ in range(2))
    assert first == again
    assert [len(part) for part in parts] == [len(rows) for rows in first] == [30, 10]
    assert sorted(first[0] + first[1]) == ALL


def test_shuffled_shards_share_out_the_rows():
    shards = (ds.NumpySlicesDataset(ALL, num_shards=4, shard_id=i) for i in range(4))
    assert sorted(row for shard in shards for row in numbers(shard)) == ALL


def test_rows_have_memory_of_their_own():
    source, buffer = np.zeros((2, 3)), np.zeros(1)

    def refilled():
        for buffer[0] in range(3):
            yield buffer

    list(ds.NumpySlicesDataset(source).map(lambda x: np.add(x, 1, out=x)))
    assert not source.any()
    for given in (refilled, refilled()):
        data = ds.GeneratorDataset(given, "x").batch(3)
        assert [next(iter(data))[0].tolist() for _ in range(2)] == [[[0], [1], [2]]] * 2


def test_part_of_an_endless_dataset_has_a_size():
    assert len(in_order().repeat().batch(7).take(9)) == 9
    assert numbers(ds.GeneratorDataset(itertools.count, "x").take(3)) == [0, 1, 2]


def test_an_iterator_ends_after_its_epochs():
    iterator = in_order().create_dict_iterator(num_epochs=1)
    assert len(list(iterator)) == COUNT
    with pytest.raises(RuntimeError, match="made for 1 epochs"):
        next(iterator)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: ds.GeneratorDataset([(1, 2)], ["a"]), "a row of 2 items"),
        (lambda: ds.GeneratorDataset([(1,)], ["a"], [primir.float32]), "declared as float32"),
        (lambda: ds.GeneratorDataset([(None,)], ["a"]), "not NoneType"),
        (lambda: ds.GeneratorDataset([1], ["a"], collate_fn=list), "collate_fn"),
        (lambda: ds.GeneratorDataset(lambda: iter(ALL), ["a"], sampler=[0]), "need a source with __getitem__"),
        (lambda: ds.NumpySlicesDataset(([1], [1, 2])), "one length"),
        (lambda: ds.NumpySlicesDataset([[1], [1, 2]]).batch(2), "use padded_batch"),
        (lambda: in_order().map(abs, "image"), "no column 'image', only column_0"),
        (lambda: in_order().map(lambda x: (x, x)), "gives 2 results"),
        (lambda: in_order().map(ds.vision.HWC2CHW), "a transform object"),
        (lambda: in_order().map(abs, callbacks=[print]), "no option callbacks"),
        (lambda: in_order().map(ds.transforms.OneHot(3)), "from 0 to 2"),
        (lambda: in_order().zip(in_order()), "different names"),
        (lambda: in_order().split([30, 5]), "add up to 40"),
        (lambda: in_order().repeat(), "has no size"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises(primir.Error, match=message):
        data = mistake()
        assert len(data) == len(list(data))


@pytest.mark.parametrize(
    ("stage", "kind"),
    [
        (lambda x: x.batch(1), "Batch"),
        (lambda x: x.padded_batch(1), "PaddedBatch"),
        (lambda x: x.map(abs), "Map"),
        (lambda x: x.shuffle(2), "Shuffle"),
        (lambda x: x.repeat(2), "Repeat"),
        (lambda x: x.filter(bool), "Filter"),
        (lambda x: x.skip(1), "Skip"),
        (lambda x: x.take(1), "Take"),
        (lambda x: x.zip(x.rename("a", "b")), "Zip"),
        (lambda x: x + x, "Concat"),
        (lambda x: x.project("a"), "Project"),
        (lambda x: x.rename("a", "b"), "Rename"),
    ],
)
def test_a_stage_has_mindspores_class(stage, kind):
    data = stage(ds.GeneratorDataset([1, 2, 3], "a"))
    names = [name for name in ds.__all__ if name.endswith("Dataset") and isinstance(data, getattr(ds, name))]
    assert set(names) == {"Dataset", f"{kind}Dataset"}


def sampled(sampler, rows=50):
    data = ds.NumpySlicesDataset(list(range(rows)), sampler=sampler)
    iterator = data.create_tuple_iterator(output_numpy=True)
    return [[row[0].item() for row in iterator] for _ in range(2)]


@pytest.mark.parametrize("sampler", [ds.RandomSampler(), ds.SubsetRandomSampler(range(50))])
def test_random_samplers_give_each_row_once_in_a_new_order(sampler):
    first, second = sampled(sampler)
    assert sorted(first) == sorted(second) == list(range(50)) and first != second


def test_weights_are_chances():
    first, _ = sampled(ds.WeightedRandomSampler([1, 0, 3]), 2000)
    assert np.bincount(first) / 2000 == pytest.approx([0.25, 0, 0.75], abs=0.06)


@pytest.mark.parametrize(
    ("sampler", "message"),
    [
        (lambda: ds.SequentialSampler(50), "start_index"),
        (lambda: ds.SubsetSampler([-1]), "from 0 to below 50"),
        (lambda: ds.RandomSampler(num_samples=-1), "num_samples"),
        (lambda: ds.WeightedRandomSampler([0, 0]), "not all 0"),
        (lambda: ds.WeightedRandomSampler([1] * 51), "51 weights for 50 rows"),
        (lambda: ds.WeightedRandomSampler([1, 1], 3, False), "without replacement"),
    ],
)
def test_a_sampler_that_does_not_fit(sampler, message):
    with pytest.raises(primir.UsageError, match=message):
        sampled(sampler())
