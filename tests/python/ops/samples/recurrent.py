from tests.python.ops.samples.sample import Sample

HIDDEN = 3
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
ACTIVATIONS = {"RNN": '"HardSigmoid"', "GRU": '"HardSigmoid", "Softsign"', "LSTM": '"HardSigmoid", "Softsign", "Relu"'}


def layer(op, attributes="", operands="x, w, r", results=None, **options):
    """Declares the operands that are named, with the shapes that the attributes call for."""
    directions = 2 if "bidirectional" in attributes else 1
    batch_first = "layout=1" in attributes
    rows = GATES[op] * HIDDEN
    state = f"float[batch,{directions},{HIDDEN}]" if batch_first else f"float[{directions},batch,{HIDDEN}]"
    types = {
        "x": "float[batch,steps,features]" if batch_first else "float[steps,batch,features]",
        "w": f"float[{directions},{rows},features]",
        "r": f"float[{directions},{rows},{HIDDEN}]",
        "bias": f"float[{directions},{2 * rows}]",
        "lengths": "int32[batch]",
        "h": state,
        "c": state,
        "peepholes": f"float[{directions},{3 * HIDDEN}]",
    }
    results = results or ("y, last_h, last_c" if op == "LSTM" else "y, last_h")
    return Sample(
        ", ".join(f"{types[name]} {name}" for name in operands.split(", ") if name in types),
        f"{results} = {op}<hidden_size={HIDDEN}{attributes and ', '}{attributes}>({operands})",
        only="min(steps, batch, features) >= 1",
        values={"lengths": (1, "steps + 1"), **dict.fromkeys(["w", "r", "bias"], (-0.5, 0.5))},
        **options,
    )


def variants(op):
    return [
        layer(op),
        layer(op, results="y", opset=7),
        layer(op, operands="x, w, r, bias", results='"", last_h'),
        layer(op, 'direction="reverse", clip=0.5', 'x, w, r, "", lengths'),
        layer(op, 'direction="bidirectional"', "x, w, r, bias, lengths, h"),
        layer(op, f"activations=[{ACTIVATIONS[op]}], activation_alpha=[0.5], activation_beta=[0.25]"),
        layer(op, "layout=1", reference=True),
    ]


SAMPLES = [
    *(sample for op in GATES for sample in variants(op)),
    layer("GRU", "linear_before_reset=1", "x, w, r, bias"),
    layer("LSTM", "input_forget=1"),
    layer("LSTM", 'direction="bidirectional"', 'x, w, r, bias, "", h, c, peepholes'),
]
