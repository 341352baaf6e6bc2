import functools

import numpy as np

from tests.python.training.uses import drawn

TABLE = (
    "ds.NumpySlicesDataset({'a': [1, 2, 3, 4, 5], 'b': [1.5, 2.5, 3.5, 4.5, 5.5], 'c': [0, 2, 1, 1, 0]}, shuffle=False)"
)
RAGGED = "ds.GeneratorDataset([([1], [3.0]), ([1, 2], [4.0, 4, 4]), ([5], [6.0])], ['a', 'b'], shuffle=False)"
IMAGES = "ds.NumpySlicesDataset(images, ['image'], shuffle=False)"
PIPELINES = (
    "t",
    "ds.NumpySlicesDataset((images, [7, 8]), shuffle=False)",
    "ds.NumpySlicesDataset(['a', 'bc', 'def'], shuffle=False).batch(2)",
    "ds.NumpySlicesDataset([1, 2, 3], num_samples=8, shuffle=False)",
    "ds.NumpySlicesDataset([1, 2, 3, 4], sampler=[3, 0, 0])",
    "ds.NumpySlicesDataset([1, 2, 3, 4, 5], num_shards=2, shard_id=1, shuffle=False)",
    "ds.GeneratorDataset(lambda: ((i, i / 2) for i in range(5)), ['a', 'b'], num_samples=3)",
    "ds.GeneratorDataset((i for i in range(4)), 'a', shuffle=True).repeat(2)",
    "ds.GeneratorDataset(zip([1, 2], [3, 4]), ['a', 'b'], shuffle=False)",
    "ds.GeneratorDataset([{'x': np.ones(2)}, {'x': np.zeros(2)}], ['a'], shuffle=False)",
    "t.map(lambda a: a * 2)",
    "t.map(lambda b: b * 2, 'b', 'z')",
    "t.map(lambda c, a: (c * 2, a + 1), ['c', 'a'])",
    "t.map([lambda b: (b * 2, b), lambda x, y: (y, x)], ['b'], ['y', 'z'])",
    "t.map(lambda c, b: b + c, ['c', 'b'], ['z'])",
    "t.map(lambda b: [1, 2], 'b', num_parallel_workers=2)",
    "t.map(ds.transforms.TypeCast(ms.float32), 'b').map(ds.transforms.TypeCast(np.int32), 'c')",
    "t.map(ds.transforms.OneHot(3), 'c')",
    "t.map(ds.transforms.OneHot(3, 0.3), 'c')",
    "t.map(ds.transforms.Compose([lambda a: a + 1, ds.transforms.TypeCast(ms.float32)]))",
    f"{IMAGES}.map([ds.vision.Rescale(1 / 255, -0.5), ds.vision.Normalize([0.1, 0.2], [0.5, 2]), ds.vision.HWC2CHW()])",
    f"{IMAGES}.map(ds.vision.Normalize([1, 2, 3], [4, 5, 6], False))",
    "t.batch(2)",
    "t.batch(2, True)",
    "t.repeat(2).batch(3)",
    "t.batch(3).repeat(2)",
    "t.batch(lambda info: info.get_batch_num() + 1)",
    "t.batch(2, per_batch_map=lambda b, info: ([x + info.get_batch_num() for x in b],), input_columns=['b'])",
    "t.batch(2, per_batch_map=lambda a, b, c, info: (c, b, a))",
    f"{RAGGED}.padded_batch(2, pad_info={{}})",
    f"{RAGGED}.padded_batch(2, pad_info={{'a': ([3], 9), 'b': (None, 7)}})",
    f"{RAGGED}.padded_batch(3, pad_info={{'a': ([1], 9), 'b': None}})",
    "t.filter(lambda c: c > 0, ['c'])",
    "t.skip(1).take(3)",
    "t.take(9)",
    "t.project(['c', 'a']).rename('a', 'z')",
    "t.project('a').zip(ds.NumpySlicesDataset([7, 8], ['z'], shuffle=False))",
    "t + ds.NumpySlicesDataset({'a': [9], 'b': [0.5], 'c': [3]})",
    "ds.zip((t.project('a'), ds.NumpySlicesDataset([7, 8], ['z'], shuffle=False)))",
    *(
        f"ds.NumpySlicesDataset([1, 2, 3, 4, 5], sampler=ds.{sampler})"
        for sampler in (
            "SequentialSampler()",
            "SequentialSampler(2)",
            "SequentialSampler(1, 2)",
            "SequentialSampler(3, 9)",
            "SubsetSampler([3, 3, 1])",
            "SubsetSampler([3, 3, 1], 2)",
            "SubsetRandomSampler([2, 2, 0], 2)",
            "WeightedRandomSampler([0, 1])",
            "WeightedRandomSampler([0, 0, 3, 0, 0], 2)",
            "WeightedRandomSampler([0, 1], 9)",
            "WeightedRandomSampler([0, 1, 0, 0, 0], 1, False)",
        )
    ),
    "ds.NumpySlicesDataset([1, 1, 1], sampler=ds.RandomSampler(True, 9))",
    "ds.NumpySlicesDataset([1, 1, 1], sampler=ds.RandomSampler(False, 2))",
    "t.split([0.5, 0.5], False)[0]",
    "t.map(lambda a: -a).split([1, 4], False)[1]",
)


def described(code, ms):
    images = ((drawn(1, 2, 3, 4, 2) + 1) * 127).astype("uint8")
    names = {"ms": ms, "ds": ms.dataset, "np": np, "images": images}
    data = eval(code, {**names, "t": eval(TABLE, names)})
    iterator = data.create_dict_iterator(num_epochs=2, output_numpy=True)
    return data.get_col_names(), data.get_dataset_size(), list(data), list(iterator), len(list(iterator))


def descriptions(ms):
    data = eval(TABLE, {"ds": ms.dataset}).repeat(3).batch(2)
    dtypes = [dtype.name for dtype in data.output_types()]
    chosen = next(data.create_tuple_iterator(["c", "b"], 1))
    return data.output_shapes(), dtypes, data.get_batch_size(), data.get_repeat_count(), len(data), chosen


def own_sampler(ms):
    class Backwards(ms.dataset.Sampler):
        def __iter__(self):
            return iter(range(self.dataset_size - 1, -1, -2))

    return list(ms.dataset.NumpySlicesDataset([1, 2, 3, 4, 5], sampler=Backwards()))


USES = {
    **{code: functools.partial(described, code) for code in PIPELINES},
    "descriptions": descriptions,
    "own_sampler": own_sampler,
}
