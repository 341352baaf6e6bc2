from tests.python.api.cases import case

F, I, B, P = "f32[n,3]", "i32[n,3] in -7..8", "bool[n,3]", "f32[n,3] in 0.1..0.9"  # noqa: E741
SPECIAL = "Tensor(np.float32([np.nan, np.inf, -np.inf, 0, -0.5, 1.5, 2.5]))"
BINARY = "add sub subtract mul multiply div divide true_divide floor_div floor_divide floor_mod remainder fmod maximum"
BINARY += " minimum equal eq ne not_equal less lt le less_equal gt greater ge greater_equal"
BINARY_PRIMITIVES = "Add Sub Mul Div RealDiv TruncateDiv FloorDiv FloorMod Mod Maximum Minimum SquaredDifference"
BINARY_PRIMITIVES += " Equal NotEqual Less LessEqual Greater GreaterEqual"
UNARY = "abs neg sign square sqrt rsqrt reciprocal exp exp2 expm1 log log2 log10 log1p erf erfc sin cos tan asin acos"
UNARY += " atan sinh cosh tanh asinh atanh frac"
UNARY_PRIMITIVES = "Abs Neg Sign Square Sqrt Rsqrt Reciprocal Exp Expm1 Log Log1p Erf Erfc Sin Cos Tan Asin ACos Atan"
UNARY_PRIMITIVES += " Sinh Cosh Tanh Floor Ceil Round"
ACTIVATIONS = "relu relu6 leaky_relu elu selu celu gelu fast_gelu silu mish sigmoid logsigmoid hardsigmoid hardswish"
ACTIVATIONS += " hardtanh softplus softsign softshrink hardshrink tanhshrink softmax softmin log_softmax"
ACTIVATION_PRIMITIVES = "ReLU ReLU6 SeLU Sigmoid Mish HSigmoid HSwish Softplus Softsign GeLU Elu Softmax LogSoftmax"


def calls(functions, primitives=""):
    return [f"ops.{name}" for name in functions.split()] + [f"ops.{name}()" for name in primitives.split()]


CASES = [
    *(case(f"{f}(x, y)", x=F, y="f32[3]") for f in calls(BINARY, BINARY_PRIMITIVES)),
    *(case(f"{f}(x, y)", x=I, y="i32[3] in 2..5") for f in calls(BINARY, BINARY_PRIMITIVES)),
    *(case(f"{f}(x)", x=P) for f in calls(UNARY, UNARY_PRIMITIVES)),
    *(case(f"{f}(x)", x="i32[n] in 1..5") for f in calls("abs neg sign square sqrt reciprocal round")),
    *(case(f"{f}(x)", x="f32[n,6] in -8..8") for f in calls(ACTIVATIONS, ACTIVATION_PRIMITIVES)),
    *(case(f"{f}({SPECIAL})") for f in calls("floor ceil round trunc isnan isinf isfinite", "IsNan IsInf IsFinite")),
    *(case(f"{f}(x, y)", x=B, y=B) for f in calls("mul equal less ge logical_and logical_or logical_xor")),
    *(case(f"{f}(x, y)", x=B, y=B) for f in calls("bitwise_and", "LogicalAnd LogicalOr LogicalXor")),
    *(case(f"{f}(x, y)", x=I, y=I) for f in calls("bitwise_and bitwise_or bitwise_xor", "BitwiseAnd BitwiseOr")),
    case("ops.bitwise_left_shift(x, 2), ops.bitwise_right_shift(x, 1), ops.Invert()(x)", x="i32[n] in 0..9"),
    case("ops.logical_not(x), ops.LogicalNot()(x), ops.logical_and(x, True)", x=B),
    case("ops.logical_not(x), ops.logical_or(x, y)", x=I, y=F),
    case("ops.add(x, y), ops.mul(x, 2.5), ops.sub(1, x), ops.mul(x, b), ops.less(x, 0.5)", x=I, y="f16[3]", b=B),
    case("ops.add(x, y)", oracle="ops.logical_or(x, y)", x=B, y=B),
    case("ops.exp(x), ops.SiLU()(x)", oracle="ops.exp(x.float()), ops.silu(x.float())", x=I),
    case("ops.add(x, 1), ops.mul(x, 0.5)", x=B),
    case("ops.mul(x, x.shape[0]), ops.div(x, x.shape[0] ** 0.5), ops.less(x, x.shape[0] - 1)", x=F),
    case("ops.add(x, y)", x="f32[n,0]", y="f32[1]"),
    case("ops.div(x, y, rounding_mode='floor'), ops.div(x, y, rounding_mode='trunc')", x=F, y=P),
    case("ops.div(x, y, rounding_mode='floor'), ops.div(x, y, rounding_mode='trunc')", x=I, y="i32[3] in 2..5"),
    case("ops.div(x, 2), ops.div(x, 2.0)", x="i64[n] in -9..9"),
    case("ops.subtract(x, y, alpha=3), ops.addn([x, y, x]), ops.AddN()((x, y)), ops.lerp(x, y, 0.25)", x=F, y=F),
    case("ops.addcmul(x, y, y, Tensor([2.0])), ops.addcdiv(x, x, y, Tensor([2.0]))", x=F, y=P),
    case("ops.pow(x, 2), ops.pow(x, -0.5), ops.pow(2, x), ops.Pow()(x, y), ops.tensor_pow(y, 3)", x=P, y=F),
    case("ops.pow(x, 2), ops.pow(x, 3), ops.pow(x, 2.0), ops.pow(x, 0.5)", x="i32[n] in 1..5"),
    case("ops.pow(x, 3)", x="u8[n] in 1..5"),
    case("ops.atan2(x, y), ops.logaddexp(x, y), ops.xlogy(x, ops.abs(y))", x="f32[n,8]", y="f32[n,8]"),
    case("ops.atan2(Tensor([0.0, 0.0, 1.0, -1.0, 0.0]), Tensor([0.0, -1.0, 0.0, 0.0, 2.0]))"),
    case("ops.hypot(x, y), ops.logit(y), ops.logit(x, 0.2), ops.DivNoNan()(y, ops.floor(x))", x=F, y=P),
    case("ops.acosh(x), ops.round(x, decimals=0)", x="f32[n] in 1..4"),
    case("ops.round(x, decimals=1)", oracle="Tensor(np.round(x.asnumpy(), 1))", x=F),
    case(f"ops.nan_to_num({SPECIAL}), ops.nan_to_num({SPECIAL}, 1.0, 2.0, 3.0)"),
    case("ops.isclose(x, y, 0.5, 0.5)", x=F, y=F),
    case(f"ops.isclose({SPECIAL}, {SPECIAL}), ops.isclose({SPECIAL}, {SPECIAL}, equal_nan=True)"),
    case("ops.clamp(x, -1, 0.5), ops.clip(x, max=0), ops.clamp(x, y), ops.clamp(x, 1, -1)", x=F, y="f32[3]"),
    case("ops.clamp(x, -1, 2), ops.clip_by_value(x, 0, 3), ops.relu(x)", x=I),
    case("ops.clamp(x, 0.5, 2.5)", x=I),
    case("ops.clip_by_value(x, 0.5, 2.5)", x=I),
    case("ops.clip_by_value([x, y], Tensor(-1.0), Tensor(0.5)), ops.clip_by_value(x, clip_value_max=y)", x=F, y=F),
    case("ops.clip_by_value(x, Tensor(-1.0), Tensor(0.5))", x="f16[n]", tolerance=2e-3),
    case("ops.leaky_relu(x, 0.1), ops.celu(x, 2.0), ops.gelu(x, 'tanh'), ops.softplus(x, 2, 1)", x=F),
    case("ops.hardtanh(x, -0.5, 1), ops.threshold(x, 0.5, 9), ops.softshrink(x, 1.0)", x=F),
    case("ops.softmax(x, 0), ops.log_softmax(x, -2), ops.Softmax(0)(x), ops.Softmax((1,))(x)", x=F),
    case("ops.softmax(x, dtype=ms.float32)", x="f16[n,3]"),
    case("ops.softplus(x), ops.sigmoid(x), ops.log_softmax(x)", x="f32[n,6] in -200..200"),
    case("ops.glu(x), ops.glu(x, 0)", x="f32[2*n,4]"),
    case("ops.prelu(x, w), ops.PReLU()(x, v)", x="f32[n,3,h]", w="f32[3]", v="f32[1]"),
]
