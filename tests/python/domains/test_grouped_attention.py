"""Attention whose sequences fill their caches to different lengths, against ONNX Runtime."""

import numpy as np
import onnxruntime
import pytest
from onnx import helper

import primir
from tests.python.domains.sample import domain_model
from tests.python.ops.oracles import runtime_session

OPERANDS = "q k v pk pv lengths total cos sin positions bias sink k_scale v_scale q_norm k_norm valid"
HEADS, KEY_HEADS, SIZE = 4, 2, 16
# The new tokens, the length of the past, the total, and the length of each sequence.
STEPS = {
    "prompt": (3, 0, 3, [3, 3]),
    "padded prompt": (4, 0, 4, [4, 2, 1]),
    "token": (1, 5, 6, [6, 6]),
    "token after padding": (1, 5, 6, [3, 6, 1]),
    "later chunk": (3, 4, 7, [7]),
    "prompt in a buffer": (3, 9, 3, [2, 3]),
    "token in a buffer": (1, 9, 5, [5, 2]),
}
each_step = pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)


def floats(*shape):
    return np.random.default_rng(shape).uniform(-1, 1, shape).astype("f4")


def feed_of(new, past, total, counts):
    batch = len(counts)
    keys, cache = floats(2, batch, new, KEY_HEADS * SIZE), floats(2, batch, KEY_HEADS, past, SIZE)
    feed = {"q": floats(batch, new, HEADS * SIZE), "k": keys[0], "v": keys[1], "pk": cache[0], "pv": cache[1]}
    return feed | {"lengths": np.int32(counts) - 1, "mask": np.ones((batch, total), "i8")}


def tables():
    return dict(zip(["cos", "sin"], floats(2, 64, SIZE // 2), strict=True))


def declared(feed, **symbols):
    """The inputs, with the sizes that `symbols` spells in place of the first ones."""
    parts = []
    for name, array in feed.items():
        sizes = symbols.get(name, "").split()
        dtype = helper.TensorProto.DataType.Name(helper.np_dtype_to_tensor_dtype(array.dtype)).lower()
        shape = ",".join([*sizes, *map(str, array.shape[len(sizes) :])])
        parts.append(f"{dtype}[{shape}] {name}" if shape else f"{dtype} {name}")
    return ", ".join(parts)


def model_of(feed, attributes="", outputs="y, nk, nv"):
    cache = f"b {KEY_HEADS} p"
    inputs = declared(feed, q="b s", k="b n", v="b n", pk=cache, pv=cache, lengths="b", mask="b t")
    operands = ", ".join(name if name in feed or name == "total" else '""' for name in OPERANDS.split()).rstrip('", ')
    total = "" if "total" in feed else "size = Shape<start=1>(mask); total = Cast<to=6>(size);"
    heads = f"num_heads={HEADS}, kv_num_heads={KEY_HEADS}"
    return domain_model(inputs, f"{total} {outputs} = ms.GroupQueryAttention<{heads}{attributes}>({operands})")


def both(model, feed):
    return primir.compile(model, threads=1).run(feed), runtime_session(model).run(None, feed)


def assert_same(feed, attributes="", outputs="y, nk, nv", tolerance=1e-5):
    ours, theirs = both(model_of(feed, attributes, outputs), feed)
    # What a query in the padding gives differs even between ONNX Runtime's own kernels.
    real = (np.arange(feed["q"].shape[1]) <= feed["lengths"][:, None])[..., None]
    for a, b in zip([ours[0] * real, *ours[1:]], [theirs[0] * real, *theirs[1:]], strict=True):
        np.testing.assert_allclose(a, b, atol=tolerance, strict=True)


@each_step
@pytest.mark.parametrize(
    "attributes", ["", ", local_window_size=2, scale=0.4", ", softcap=0.5, smooth_softmax=1", ", causal=0"]
)
def test_each_sequence_has_its_own_length(step, attributes):
    assert_same(feed_of(*step), attributes)


@each_step
@pytest.mark.parametrize(("interleaved", "positions"), [(0, False), (1, False), (0, True)])
def test_rotation_follows_each_sequence(step, interleaved, positions):
    feed = feed_of(*step) | tables()
    if positions:
        feed["positions"] = np.random.default_rng(0).integers(0, 30, feed["q"].shape[:2])
    assert_same(feed, f", do_rotary=1, rotary_interleaved={interleaved}")


@each_step
@pytest.mark.parametrize("stage", [1, 2])
def test_packed_operands_with_a_bias_a_sink_and_the_scores(step, stage):
    feed = feed_of(*step) | {"bias": floats(1, HEADS, step[0], step[2]), "sink": floats(HEADS)}
    feed["q"] = np.concatenate([feed["q"], feed.pop("k"), feed.pop("v")], 2)
    assert_same(feed, f", softcap=2.0, qk_output={stage}", "y, nk, nv, qk")


@each_step
def test_a_total_that_is_an_input_and_halves(step):
    feed = feed_of(*step) | tables() | {"total": np.array(step[2], "i4")}
    assert_same(feed, ", do_rotary=1")
    halves = {name: array.astype("f2") if array.dtype == "f4" else array for name, array in feed.items()}
    assert_same(halves, ", do_rotary=1", tolerance=5e-3)


@each_step
@pytest.mark.parametrize(("bits", "kind"), [(8, "PER_TENSOR"), (8, "PER_CHANNEL"), (4, "PER_CHANNEL")])
def test_a_quantised_cache(step, bits, kind):
    feed = feed_of(*step)
    for name in "kv":
        codes = (feed[f"p{name}"] * 127).astype("i1")
        feed[f"p{name}"] = codes if bits == 8 else codes[..., ::2].copy().view("u1")
        shape = (1, KEY_HEADS, 1, SIZE) if kind == "PER_CHANNEL" else (1,)
        feed[f"{name}_scale"] = (floats(*shape) + (2 if name == "k" else 3)) / 2**bits
    assert_same(feed, f', k_quant_type="{kind}", v_quant_type="{kind}", kv_cache_bit_width={bits}', tolerance=1e-4)


@pytest.mark.parametrize("step", [(1, 5, 5, [5, 3]), (3, 3, 3, [3, 3]), (2, 6, 5, [5])])
def test_a_layer_that_reads_the_cache_of_another(step):
    feed = feed_of(*step) | tables()
    assert_same(feed | {"k": feed["k"][:, :0], "v": feed["v"][:, :0]}, ", do_rotary=1")


def test_padded_chunks():
    counts, valid = [5, 2, 4], [3, 1, 0]
    feed = feed_of(3, 8, 8, counts) | tables() | {"valid": np.int32(valid)}
    ours, theirs = both(model_of(feed, ", do_rotary=1, local_window_size=3"), feed)
    for sample, (count, rows) in enumerate(zip(counts, valid, strict=True)):
        np.testing.assert_allclose(ours[0][sample, :rows], theirs[0][sample, :rows], atol=1e-5)
        for i in (1, 2):
            np.testing.assert_allclose(ours[i][sample, :, :count], theirs[i][sample, :, :count], atol=1e-5)


@pytest.mark.parametrize(("new", "total"), [(2, 2), (7, 7), (1, 5), (1, 6), (1, 7), (1, 12), (4, 13), (6, 20)])
def test_a_sliding_cache(new, total):
    capacity, window = 5, 3
    feed = feed_of(new, capacity, total, [total]) | tables() | {"bias": floats(1, 1, new, total)}
    ours, theirs = both(model_of(feed, f", do_rotary=1, sliding_window_cache=1, local_window_size={window}"), feed)
    np.testing.assert_allclose(ours[0], theirs[0], atol=1e-5)
    # The schema's formula for the rows that are specified.
    slack = capacity - window + 1
    resident = total - slack * -(-max(total - capacity, 0) // slack)
    for i in (1, 2):
        np.testing.assert_allclose(ours[i][:, :, :resident], theirs[i][:, :, :resident], atol=1e-5)


@pytest.mark.parametrize("step", [(1, 5, 6, [7]), (1, 5, 6, [0]), (3, 4, 7, [2]), (3, 0, 3, [4]), (1, 9, 4, [6])])
def test_a_length_that_does_not_fit_is_an_error(step):
    feed = feed_of(*step)
    with pytest.raises(primir.ModelError, match=r"GroupQueryAttention.*the length of sequence 0 does not fit"):
        primir.compile(model_of(feed), threads=1).run(feed)


@pytest.mark.parametrize("step", [(40, 64, 40, [40, 40]), (1, 64, 50, [50, 50]), (1, 64, 20, [20])])
def test_sparse_attention_sees_only_the_blocks_of_its_layout(step):
    feed = feed_of(*step) | tables() | {"total": np.array([step[2]], "i4")}
    del feed["mask"]
    feed["lengths"] += 1
    feed["rows"] = np.int32([[0, 1, 2, 4, 6], [0, 1, 3, 5, 8]])
    feed["columns"] = np.int32([[0, 1, 1, 2, 2, 3, -1, -1], [0, 0, 1, 0, 2, 0, 1, 3]])
    model = domain_model(
        declared(feed),
        f"y, nk, nv = ms.SparseAttention<num_heads={HEADS}, kv_num_heads={KEY_HEADS}, sparse_block_size=16,"
        "do_rotary=1>(q, k, v, pk, pv, rows, columns, total, lengths, cos, sin)",
    )
    ours = primir.compile(model, threads=1).run(feed)

    # ONNX Runtime insists on writing the present over the past.
    session = runtime_session(model)
    binding = session.io_binding()
    values = {name: onnxruntime.OrtValue.ortvalue_from_numpy(array.copy()) for name, array in feed.items()}
    for name, value in values.items():
        binding.bind_ortvalue_input(name, value)
    binding.bind_output("y")
    binding.bind_ortvalue_output("nk", values["pk"])
    binding.bind_ortvalue_output("nv", values["pv"])
    session.run_with_iobinding(binding)
    theirs = binding.copy_outputs_to_cpu()
    np.testing.assert_allclose(ours[0], theirs[0], atol=1e-5)
    for sample, count in enumerate(step[3]):
        for i in (1, 2):
            np.testing.assert_allclose(ours[i][sample, :, :count], theirs[i][sample, :, :count], atol=1e-5)


def test_a_step_of_a_decoder_is_fused():
    feed = feed_of(*STEPS["token"]) | tables()
    kernels = [step.op for step in primir.compile(model_of(feed, ", do_rotary=1"), threads=1).profile(feed).steps]
    assert (kernels.count("Attention"), kernels.count("Rotary")) == (1, 2)
