from tests.python.api.cases import case

CASES = [
    case("x + y", x="f32[n,3]", y="i32[3]"),
    case("x + x.shape[0] / 2", x="i32[n,3]"),
]
