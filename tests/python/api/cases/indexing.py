"""Reading and assigning with `[]`."""

from tests.python.api.cases import case

X = {"x": "f32[n,m,k]"}


def assignment(statement, **inputs):
    return case(f"y = x.copy()\n{statement}\ny, x", **(X | inputs))


CASES = [
    case("x[0], x[-1, 1], x[:, -2], x[..., 0], x[0, 1, 1], x[...], x[x.shape[0] - 1]", **X),
    case("x[:, 1:], x[:, :-1, ::2], x[..., 1::2], x[:, -2:99], x[:, ::-1], x[:, 2:0:-1]", **X),
    case("x[:, : x.shape[2]], x[:, x.shape[0] :], x[:, -x.shape[0] :], x[:, :: x.shape[2]]", **X),
    case("x[None], x[:, None, ..., None], x[0, None, 1:], x[True]", **X),
    case("x[:, i], x[..., [1, 0]], x[0, i], x[:, i[0, 0]]", i="i32[t,2] in 0..m", **X),
    case("x[:, i, j], x[0, :, j], x[j * 0, :, j], x[:, i, None, j]", i="i32[t,1] in 0..m", j="i64[2] in 0..k", **X),
    case("x[ops.arange(x.shape[0]), i]", i="i64[n] in 0..m", **X),
    case("x[x > 0], x[:, b]", b="bool[m]", exact=False, **X),
    assignment("y[0] = 1"),
    assignment("y[:, 1] = v", v="f32[k]"),
    assignment("y[..., ::2] = x[..., ::2] * 2"),
    assignment("y[:, 1 : x.shape[1] - 1] = v", v="f32[1,1,k]"),
    assignment("y[..., 1:3] = y[..., 1:3] + 1\ny[..., -1] = 0", x="f32[n,m,4]"),
    assignment("y[:, 0] += 1\ny[0, 1, 1] *= 3"),
    assignment("y[:, [2, 0]] = v", v="f32[2,1]"),
    assignment("y[ops.arange(x.shape[0]), i] = 5", i="i64[n] in 0..m"),
    assignment("y[y < 0] = 0"),
    assignment("y[0] = 2.7", x="i32[n,m]"),
    assignment("y[0][1] = 7\nrow = y[0]\ny[0, 2] = 8\nrow[0] = 9"),
]
