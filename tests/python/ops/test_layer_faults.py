"""A faulty node for each constraint of the attention and quantisation operators."""

import re

import pytest

import primir
from tests.python.ops.models import make_model

DTYPES = {"f": "float", "i": "int64", "u": "uint8", "s": "int8", "b": "bool"}
OPERAND = re.compile(r"\b([fiusb])\[([\w,]*)\]")
NO = '""'
QKV = "f[2,4,3,8], f[2,2,5,8], f[2,2,5,6]"
PAST = "f[2,2,7,8], f[2,2,7,6]"
TOKENS = "f[1,5,8], f[1,5,8], f[1,5,6]"
LINEAR = "y, z = LinearAttention<q_num_heads=2, kv_num_heads=2"
PLAIN = f'{LINEAR}, update_rule="linear"'
CAUSAL = "y, z = CausalConvWithState"

FAULTS = [
    ("Attention(f[3,8], f[3,8], f[3,8])", "query must have rank 3 or 4"),
    ("Attention(f[2,4,3,8], f[2,5,8], f[2,5,8])", "key must have rank 4"),
    ("Attention(f[2,3,8], f[2,3,8], f[2,3,8])", "needs the attribute q_num_heads"),
    ("Attention<q_num_heads=3, kv_num_heads=1>(f[2,3,8], f[2,3,8], f[2,3,8])", "cannot form 3 equal heads"),
    ("Attention(f[2,4,3,8], f[1,2,5,8], f[1,2,5,6])", "query and key must have the same batch size, but have 2 and 1"),
    ("Attention(f[2,4,3,8], f[2,2,5,7], f[2,2,5,6])", "the same head size"),
    ("Attention(f[2,4,3,8], f[2,2,5,8], f[2,1,5,6])", "the same number of heads"),
    ("Attention(f[2,4,3,8], f[2,2,5,8], f[2,2,4,6])", "key and value must have the same length"),
    ("Attention(f[2,4,3,8], f[2,3,5,8], f[2,3,5,6])", "4 query heads cannot share 3 key heads evenly"),
    ("Attention(f[2,4,3,8], f[2,0,5,8], f[2,0,5,6])", "key has no heads"),
    (f"Attention({QKV}, b[3,6])", "mask covers 6 keys, but there are only 5"),
    (f"Attention({QKV}, b[2,3,5])", "mask must broadcast to [2, 4, 3, 5]"),
    (f"Attention({QKV}, {NO}, f[2,2,7,8])", "must be given together"),
    (f"Attention({QKV}, {NO}, f[2,2,7,8], f[2,2,7,8])", "past_value must have the shape [2, 2, 7, 6]"),
    (f"Attention({QKV}, {NO}, {PAST}, i[2])", "cannot be combined with past_key"),
    (f"Attention({QKV}, {NO}, {NO}, {NO}, i[3])", "key_counts must have the shape [2]"),
    (f"Attention<left_window_size=-2>({QKV})", "must be -1 or more"),
    (f"Attention<qk_matmul_output_mode=4>({QKV})", "must be from 0 to 3"),
    (f"Attention<softmax_precision=7>({QKV})", "softmax_precision must be float32"),
    ("RotaryEmbedding(f[2,1,3,5], f[2,3,2], f[2,3,2])", "the head size must be even"),
    ("RotaryEmbedding<rotary_embedding_dim=3>(f[2,1,3,4], f[2,3,1], f[2,3,1])", "must be even and 0 or more"),
    ("RotaryEmbedding<rotary_embedding_dim=6>(f[2,1,3,4], f[2,3,3], f[2,3,3])", "a head has only 4 elements"),
    ("RotaryEmbedding(f[2,1,3,4], f[2,3,2], f[2,3,4])", "sin must have the shape [2, 3, 2]"),
    ("RotaryEmbedding(f[2,1,3,4], f[9,4], f[9,4], i[2,3])", "cos must have the shape [9, 2]"),
    ("RotaryEmbedding(f[2,1,3,4], f[9,2], f[9,2], i[3])", "positions must have the shape [2, 3]"),
    ("TensorScatter(f[4,3], f[2,3])", "cannot name the batch axis"),
    ("TensorScatter(f[2,4,3], f[2,1,2])", "on axis 2 cache has the size 3, but update has 2"),
    ("TensorScatter(f[2,4,3], f[2,5,3])", "update has 5 positions, but cache only 4"),
    ("TensorScatter(f[2,4,3], f[2,2,3], i[1])", "starts must have the shape [2]"),
    ("TensorScatter(f[2,4,3], f[2,2,3], [0, 3])", "2 positions from 3 on do not fit a cache of 4"),
    (f"{LINEAR}>({TOKENS})", "the update rule gated_delta needs decay"),
    (f"{PLAIN}>({TOKENS}, {NO}, {NO}, f[1,5,1])", "the update rule linear takes no beta"),
    (f"{LINEAR}>({TOKENS}, {NO}, f[1,5,4], f[1,5,1])", "the last axis of decay must have the size 2 or 8"),
    (f"{LINEAR}>({TOKENS}, {NO}, f[1,5,2], f[1,4,1])", "beta must have the shape [1, 5, 1]"),
    (f"{PLAIN}>({TOKENS}, f[1,2,3,4])", "past_state must have the shape [1, 2, 4, 3]"),
    (f"{PLAIN}, v_num_heads=3>({TOKENS})", "3 value heads cannot share 2 key heads evenly"),
    (f"y, z = LinearAttention<q_num_heads=4, kv_num_heads=2, v_num_heads=2>({TOKENS})", "as many query heads as key"),
    (f"{PLAIN}>(f[1,5,0], f[1,5,0], f[1,5,6])", "the heads of key are empty"),
    (f"{PLAIN}>(f[1,5,8], f[1,5,8], f[1,5,0])", "the heads of value are empty"),
    (f"{CAUSAL}(f[1,3,5], f[4,1,2])", "the same number of channels"),
    (f"{CAUSAL}(f[1,3,5], f[3,3,2])", "weight must have the shape [3, 1, 2]"),
    (f"{CAUSAL}(f[1,3,5], f[3,1,0])", "the kernel is empty"),
    (f"{CAUSAL}(f[1,3,5], f[3,1,2], f[1])", "bias must have the shape [3]"),
    (f"{CAUSAL}<dilation=3>(f[1,3,5], f[3,1,2], {NO}, f[1,3,1])", "past_state must have the shape [1, 3, 3]"),
    ("SwiGLU(f[2,3], f[1,3])", "x must have the shape [2, 3]"),
    ("GroupedMatMul(f[2,3], f[4,5,3], i[2,1])", "the same inner size"),
    ("GroupedMatMul(f[2,3], f[4,3,5], i[3,1])", "the same number of rows"),
    ("GroupedMatMul(f[2,3], f[4,3,5], i[2,1], f[5])", "bias must have the shape [4, 5]"),
    ("GroupedMatMul(f[2,3], f[4,3,5], [[0], [-1]])", "the index -1 is out of range for 4 groups"),
    ("QuantizeLinear(f[2,3], f[2])", "scale must have one entry, or 3"),
    ("QuantizeLinear(f[3], f[3])", "axis 1 is out of range for rank 1"),
    ("QuantizeLinear(f[2,3], f[2,3])", "without block_size, scale must have rank 0 or 1"),
    ("QuantizeLinear(f[2,3], f[3], u[2])", "zero_point must have the shape [3]"),
    ("QuantizeLinear(f[2,3], f[3], u[])", "must have one element"),
    ("QuantizeLinear<block_size=-1>(f[2,3], f[])", "block_size must be 0 or more"),
    ("QuantizeLinear<precision=6>(f[2,3], f[])", "precision must be float32"),
    ("QuantizeLinear<output_dtype=3>(f[2], f[], u[])", "output_dtype is int8, but zero_point is uint8"),
    ("DequantizeLinear<block_size=2>(u[2,5], f[2,2])", "scale must have the shape [2, 3]"),
    ("DequantizeLinear<output_dtype=6>(u[2], f[])", "but would be int32"),
    ("MatMulInteger(u[2,3], s[4,5])", "the inner sizes must be equal"),
    ("MatMulInteger(u[2,3], s[3,5], u[3])", "a_zero_point must have one entry, or 2 for the rows"),
    (f"MatMulInteger(u[2,3], s[4,3,5], {NO}, s[4,3,1])", "b_zero_point must broadcast to [4, 1, 5]"),
    ("QLinearMatMul(u[2,3], f[], u[], s[3,5], f[3], s[3], f[], u[])", "or 5 for the columns"),
    ("QLinearMatMul(u[2,3], f[], u[], s[3,5], f[], s[], f[5], u[])", "y_scale must have one element"),
    ("ConvInteger(u[1,2,5], s[4,3,2])", "x has 2 channels, but weight expects 3"),
    ("ConvInteger(u[1,2,5], s[4,2,2], u[2])", "x_zero_point must have one element"),
    ("QLinearConv(u[1,2,5], f[], u[], s[4,2,2], f[2], s[], f[], u[])", "or 4 for the output channels"),
    ("QLinearConv(u[1,2,5], f[], u[], s[4,2,2], f[], s[], f[], u[], int32:[1])", "bias must have the shape [4]"),
    ("Pack(u[3])", "either the attribute bits, or both radix and group_size"),
    ("Pack<bits=9>(u[3])", "bits must be from 1 to 8"),
    ("Pack<radix=256, group_size=8>(u[3])", "8 digits in base 256 do not fit 63 bits"),
    ("Unpack<bits=3>(u[2], 8)", "8 codes take 3 words, but axis 0 has 2"),
    ("Unpack<bits=3>(u[0], -1)", "count is -1, which is negative"),
    ("Unpack<bits=3>(u[3], [8])", "count must have the shape []"),
    ('DequantizePacked<format="q4", shape=[32]>(u[18])', "there is no format called 'q4'"),
    ('DequantizePacked<format="gguf:q4_0", shape=[2,16]>(u[18])', "must be a multiple of 32"),
    ('DequantizePacked<format="gguf:q4_0", shape=[64]>(u[18])', "bytes must have the shape [36]"),
]


@pytest.mark.parametrize(("node", "message"), FAULTS, ids=[node[:70] for node, _ in FAULTS])
def test_a_fault_is_named_at_its_node(node, message):
    inputs = []

    def declare(match):
        inputs.append(f"{DTYPES[match[1]]}{f'[{match[2]}]' if match[2] else ''} in{len(inputs)}")
        return f"in{len(inputs) - 1}"

    body = OPERAND.sub(declare, node if node.startswith("y") else f"y = {node}")
    (error,) = primir.check(make_model(", ".join(inputs), body, 29), raise_on_error=False).diagnostics
    assert error.where == "y"
    assert message in error.message.splitlines()[0]
