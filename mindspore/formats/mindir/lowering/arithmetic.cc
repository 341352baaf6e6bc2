// Rules for the arithmetic in which MindSpore's kernels lose digits, signs or NaN.

#include <bit>
#include <cmath>
#include <limits>

#include "formats/mindir/lowering/builder.h"

namespace mindspore::mindir::lowering {
namespace {

Val Native(Builder &b, const Call &call) { return b.Emit(call.op.def().name, call.operands, call.type); }

bool IsConstantWhere(const Val &x, bool (*holds)(double)) {
  const std::optional<std::vector<double>> values = x.reals();
  return values && std::ranges::all_of(*values, holds);
}

/// Where one of its operands is NaN, MindSpore gives the second.
Val Extreme(Builder &b, const Call &call) {
  const auto is_number = [](double value) { return !std::isnan(value); };
  if (!call[0].is_float() || IsConstantWhere(call[0], is_number)) return Native(b, call);
  if (IsConstantWhere(call[1], is_number)) return b.Emit(call.op.def().name, {call[1], call[0]}, call.type);
  return b.Where(b.Op("IsNan", {call[0]}), call[0], Native(b, call));
}

/// Of MindSpore's divisions, only this one keeps all the digits of integers.
Val RealDiv(Builder &b, const Val &x, const Val &y) { return b.Emit("RealDiv", {x, y}, b.TypeOf("onnx.Div", {x, y})); }

/// Dividing by zero, MindSpore overlooks that zero's sign, and a NaN above it.
Val Quotient(Builder &b, const Call &call) {
  const Val &y = call[1];
  if (!y.is_float() || IsConstantWhere(y, [](double value) { return value != 0; })) return RealDiv(b, call[0], y);
  const Val is_zero = b.Op("Equal", {y, call.Like(0)});
  return b.Mul(RealDiv(b, call[0], b.Where(is_zero, call.Like(1), y)),
               b.Where(is_zero, b.Op("Reciprocal", {y}), call.Like(1)));
}

/// MindSpore's remainders and floored quotients go through float64, which holds sizes and the narrower integers.
bool SurvivesFloat64(const Val &x) { return !x.is_float() && (x.dtype() != kNumberTypeInt64 || x.holds_sizes()); }

/// Where the truncated remainder `rest` is not also the floored one.
Val Opposes(Builder &b, const Val &rest, const Val &divisor) {
  const Val signs = b.Mul(b.Op("Sign", {rest}), b.Op("Sign", {divisor}));
  return b.Op("Less", {signs, Number(0, signs.dtype())});
}

/// Long division of float32 in float64, by so few binary digits at a time that no product rounds.
Val ExactFmod(Builder &b, const Val &x, const Val &y) {
  constexpr int kDigits = 28;
  // The quotient of the largest float32 and the least has 277 binary digits.
  constexpr int kSteps = 10;
  constexpr double kBeyondFloat32 = 1e39;
  const auto size = [&](const Val &value) { return b.Op("Abs", {b.Cast(value, kNumberTypeFloat64)}); };
  const Val divisor = b.Min(size(y), Number(kBeyondFloat32, kNumberTypeFloat64));
  Val rest = size(x);
  for (int step = kSteps - 1; step >= 0; --step) {
    const Val unit = b.Mul(divisor, Number(std::ldexp(1, step * kDigits), kNumberTypeFloat64));
    rest = b.Sub(rest, b.Mul(b.Op("Floor", {RealDiv(b, rest, unit)}), unit));
  }
  return b.Mul(b.Cast(rest, x.dtype()), b.Op("Sign", {x}));
}

Val Remainder(Builder &b, const Call &call) {
  const Val &x = call[0];
  const Val &y = call[1];
  if (SurvivesFloat64(x) && SurvivesFloat64(y))
    return b.Emit(call.Flag("fmod") ? "Mod" : "FloorMod", {x, y}, call.type);
  if (x.dtype() == kNumberTypeFloat64) throw Unsupported("MindSpore has no exact remainder of float64");
  const Val rest = x.is_float() ? ExactFmod(b, x, y) : b.Sub(x, b.Mul(b.Div(x, y), y));
  return call.Flag("fmod") ? rest : b.Where(Opposes(b, rest, y), b.Add(rest, y), rest);
}

/// A high half of the digits of a float64 and the rest, whose products are exact.
std::pair<Val, Val> Halves(Builder &b, const Val &x) {
  const Val scaled = b.Mul(x, Number(0x1p27 + 1, kNumberTypeFloat64));
  const Val high = b.Sub(scaled, b.Sub(scaled, x));
  return {high, b.Sub(x, high)};
}

/// `x - whole * y` for a `whole` near `x / y`, without the rounding of the product, in float64.
Val ExactRest(Builder &b, const Val &x, const Val &whole, const Val &y) {
  const auto wide = [&](const Val &value) { return b.Cast(value, kNumberTypeFloat64); };
  const Val product = b.Mul(wide(whole), wide(y));
  Val rest = b.Sub(wide(x), product);
  if (x.dtype() != kNumberTypeFloat64) return rest;
  const auto [whole_high, whole_low] = Halves(b, whole);
  const auto [y_high, y_low] = Halves(b, y);
  Val lost = b.Sub(b.Mul(whole_high, y_high), product);
  for (const Val &part : {b.Mul(whole_high, y_low), b.Mul(whole_low, y_high), b.Mul(whole_low, y_low)}) {
    lost = b.Add(lost, part);
  }
  return b.Sub(rest, lost);
}

Val FlooredQuotient(Builder &b, const Call &call) {
  if (SurvivesFloat64(call[0]) && SurvivesFloat64(call[1])) return Native(b, call);
  const Val quotient = b.Div(call[0], call[1]);
  if (quotient.is_float()) {
    const Val whole = b.Op("Floor", {quotient});
    const Val rest = ExactRest(b, call[0], whole, call[1]);
    return b.Where(Opposes(b, rest, b.Cast(call[1], kNumberTypeFloat64)), b.Sub(whole, call.Like(1)), whole);
  }
  return b.Sub(quotient, b.Cast(Opposes(b, b.Sub(call[0], b.Mul(quotient, call[1])), call[1]), quotient.dtype()));
}

/// By repeated squaring, with a step for each binary digit that the exponent may have.
Val IntegerPower(Builder &b, const Call &call) {
  const Val exponent = b.Cast(call[1], kNumberTypeInt64);
  auto digits = static_cast<int64_t>(DTypeBits(call[1].dtype()));
  if (const std::optional<Ints> known = exponent.ints()) {
    digits = 1;
    for (const int64_t value : *known) digits = std::max<int64_t>(digits, std::bit_width(static_cast<uint64_t>(value)));
  }
  Val power = call.Like(1);
  Val square = call[0];
  for (int64_t digit = 0; digit < digits; ++digit, square = b.Mul(square, square)) {
    const Val bit = b.Op("BitwiseAnd", {exponent, Integer(static_cast<int64_t>(uint64_t{1} << digit))});
    power = b.Where(b.Op("Equal", {bit, Integer(0)}), power, b.Mul(power, square));
  }
  // Only 1 and -1 have negative powers that are whole.
  const Val is_unit = b.Op("Equal", {b.Op("Abs", {call[0]}), call.Like(1)});
  return b.Where(b.Op("LogicalOr", {is_unit, b.Op("GreaterEqual", {exponent, Integer(0)})}), power, call.Like(0));
}

Val Power(Builder &b, const Call &call) {
  if (!call[0].is_float() && !call[1].is_float()) return IntegerPower(b, call);
  if (call[0].dtype() == call[1].dtype()) return Native(b, call);
  const auto fits_float32 = [](double value) { return static_cast<float>(value) == value; };
  const TypeId dtype =
    call[0].is_float() && IsConstantWhere(call[1], fits_float32) ? call[0].dtype() : kNumberTypeFloat64;
  return b.Cast(b.Op("Pow", {b.Cast(call[0], dtype), b.Cast(call[1], dtype)}), call[0].dtype());
}

/// MindSpore takes the count modulo the width.
Val Shift(Builder &b, const Call &call) {
  const bool left = call.Text("direction") == "LEFT";
  const Val last = call.Like(static_cast<double>(DTypeBits(call[0].dtype()) - 1));
  const Val fits = b.Op("Equal", {call[1], b.Min(b.Max(call[1], call.Like(0)), last)});
  const Val shifted = b.Emit(left ? "LeftShift" : "RightShift", {call[0], b.Where(fits, call[1], last)}, call.type);
  return left || kUnsignedTypes.contains(call[0].dtype()) ? b.Where(fits, shifted, call.Like(0)) : shifted;
}

Val Converted(Builder &b, const Val &x, TypeId dtype) {
  // MindSpore's current loader takes the dtype as a number in every version of the format.
  const AbstractBasePtr type = b.TypeOf("Cast", {x, Constant(TypeIdToType(dtype))});
  return x.dtype() == dtype ? x : b.Emit("Cast", {x, Plain(dtype)}, type);
}

/// MindSpore leaves a float that the integer cannot hold to the processor. Ours wraps it, and saturates past 64 bits.
Val Conversion(Builder &b, const Call &call) {
  const TypeId dtype = call.Result().dtype();
  if (!call[0].is_float() || !kIntegerTypes.contains(dtype) || call[0].holds_sizes())
    return Converted(b, call[0], dtype);
  const Val x = call[0].dtype() == kNumberTypeFloat16 ? b.Cast(call[0], kNumberTypeFloat32) : call[0];
  const Val fits = b.Op("Less", {b.Op("Abs", {x}), Number(0x1p63, x.dtype())});
  const Val zero = Number(0, x.dtype());
  const Val wrapped = b.Cast(Converted(b, b.Where(fits, x, zero), kNumberTypeInt64), dtype);
  const Val limit = b.Where(b.Op("Greater", {x, zero}), Number(kInfinity, dtype),
                            b.Where(b.Op("Less", {x, zero}), Number(-kInfinity, dtype), Number(0, dtype)));
  return b.Where(fits, wrapped, limit);
}

}  // namespace

void AddArithmeticRules(Rules &rules) {
  rules.insert({{"Cast", Conversion},
                {"FloorDiv", FlooredQuotient},
                {"Maximum", Extreme},
                {"Minimum", Extreme},
                {"Pow", Power},
                {"onnx.BitShift", Shift},
                {"onnx.CastLike", Conversion},
                {"onnx.Div", Quotient},
                {"onnx.Mod", Remainder}});
}

}  // namespace mindspore::mindir::lowering
