"""RNN, GRU and LSTM in NumPy. onnx's reference ignores their lengths, their clip and most of their activations."""

import numpy as np

DEFAULTS = {"RNN": [b"Tanh"], "GRU": [b"Sigmoid", b"Tanh"], "LSTM": [b"Sigmoid", b"Tanh", b"Tanh"]}


def activation(a, name):
    """Only the functions that the samples use. Just one of them takes parameters."""
    return {
        b"Tanh": np.tanh,
        b"Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
        b"Relu": lambda x: np.maximum(x, 0),
        b"Softsign": lambda x: x / (1 + np.abs(x)),
        b"HardSigmoid": lambda x: np.clip(a.activation_alpha[0] * x + a.activation_beta[0], 0, 1),
    }[name]


def step(op, a, functions, from_x, r, r_bias, peepholes, h, c):
    limit = getattr(a, "clip", np.inf)

    def gate(function, x):
        return functions[function](np.clip(x, -limit, limit))

    from_h = h @ r.T + r_bias
    if op == "RNN":
        return gate(0, from_x + from_h), c
    if op == "GRU":
        (xz, xr, xh), (hz, hr, hh) = np.split(from_x, 3, 1), np.split(from_h, 3, 1)
        keep, reset = gate(0, xz + hz), gate(0, xr + hr)
        past = reset * hh if a.linear_before_reset else (reset * h) @ np.split(r, 3)[2].T + np.split(r_bias, 3)[2]
        return (1 - keep) * gate(1, xh + past) + keep * h, c
    i, o, f, new = np.split(from_x + from_h, 4, 1)

    def peek(gate_number, cell):
        return 0 if peepholes is None else np.split(peepholes, 3)[gate_number] * cell

    admit = gate(0, i + peek(0, c))
    c = (1 - admit if a.input_forget else gate(0, f + peek(2, c))) * c + admit * gate(1, new)
    return gate(0, o + peek(1, c)) * functions[2](c), c


def layer(op, a, x, w, r, bias=None, lengths=None, first_h=None, first_c=None, peepholes=None):
    def turned(array):
        return array.swapaxes(0, 1) if getattr(a, "layout", 0) else array

    x = turned(x)
    y = np.zeros((len(x), len(w), x.shape[1], r.shape[2]))
    h, c = (np.zeros(y.shape[1:]) if state is None else turned(state).copy() for state in (first_h, first_c))
    names = getattr(a, "activations", None) or DEFAULTS[op] * 2
    for d in range(len(w)):
        functions = [activation(a, name) for name in names[d * len(DEFAULTS[op]) :]]
        w_bias, r_bias = np.split(np.zeros(2 * w.shape[1]) if bias is None else bias[d], 2)
        own = None if peepholes is None else peepholes[d]
        for t in range(len(x))[:: -1 if d or a.direction == b"reverse" else 1]:
            running = np.ones((x.shape[1], 1), bool) if lengths is None else t < lengths[:, None]
            new_h, new_c = step(op, a, functions, x[t] @ w[d].T + w_bias, r[d], r_bias, own, h[d], c[d])
            h[d], c[d], y[t, d] = (np.where(running, *pair) for pair in ((new_h, h[d]), (new_c, c[d]), (new_h, 0)))
    return y.transpose(2, 0, 1, 3) if getattr(a, "layout", 0) else y, turned(h), turned(c)
