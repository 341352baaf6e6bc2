#include "kernels/portable/ml_kernel.h"

#include <numbers>

#include "kernels/copy.h"
#include "kernels/scalar_types.h"

namespace mindspore::kernels::ml {
namespace {

template <typename T>
Array Listed(const std::vector<T> &values) {
  return Array::Of<T>({std::ssize(values)}, values);
}

Array AttributeArray(const Call &call, std::string_view name) {
  switch (call.op().def().FindAttr(name)->kind) {
    case ops::AttrDef::Kind::kInts:
      return Listed(call.Attr<std::vector<int64_t>>(name));
    case ops::AttrDef::Kind::kFloats:
      return Listed(call.Attr<std::vector<float>>(name));
    case ops::AttrDef::Kind::kStrings: {
      auto strings = call.Attr<std::vector<std::string>>(name);
      const Extents shape = {std::ssize(strings)};
      return StringArray(shape, std::move(strings));
    }
    default: {
      const Array tensor = Array::FromTensor(call.Attr<tensor::TensorPtr>(name));
      return tensor.Reshaped(Extents{tensor.size()});
    }
  }
}

/// Winitzki's approximation, within 0.2%. ONNX gives no formula, and its evaluator and ONNX Runtime both use this one.
double Probit(double probability) {
  constexpr double kShape = 0.147;
  const double log = std::log(4 * probability * (1 - probability));
  const double middle = 2 / (std::numbers::pi * kShape) + log / 2;
  return std::copysign(std::sqrt(2 * (std::sqrt(middle * middle - log / kShape) - middle)), probability - 0.5);
}

/// SOFTMAX_ZERO leaves these out.
bool CountsAsZero(double score) { return std::abs(score) <= 1e-7; }

void Softmax(std::span<double> scores, bool keeps_zeros) {
  const auto is_left_out = [keeps_zeros](double score) { return keeps_zeros && CountsAsZero(score); };
  double highest = std::numeric_limits<double>::lowest();
  for (const double score : scores) highest = is_left_out(score) ? highest : std::max(highest, score);
  double total = 0;
  for (double &score : scores) total += score = is_left_out(score) ? 0 : std::exp(score - highest);
  for (double &score : scores) score /= total;
}

}  // namespace

Array EntriesOf(const Call &call, std::initializer_list<std::string_view> names) {
  Array entries(kTypeUnknown, Extents{0});
  for (const std::string_view name : names) {
    if (entries.size() == 0 && call.op().HasAttr(name)) entries = AttributeArray(call, name);
  }
  return entries;
}

IntSpan IntsOf(const Call &call, std::string_view name) {
  if (!call.op().HasAttr(name)) return {};
  if (call.op().def().FindAttr(name)->kind == ops::AttrDef::Kind::kInts) return call.op().IntsAttr(name);
  const Array entries = AttributeArray(call, name);
  if (entries.dtype() != kNumberTypeInt64) throw TypeError(fmt::format("the attribute {} must be int64", name));
  return {entries.data<int64_t>(), static_cast<size_t>(entries.size())};
}

void RequireCount(std::string_view name, size_t count, size_t needed) {
  if (count == needed) return;
  throw ValueError(
    fmt::format("the attribute {} must have {}, but has {}", name, Counted(needed, "entry", "entries"), count));
}

void WriteEntries(const Array &entries, std::span<const int64_t> positions, const Array &out) {
  if (entries.dtype() == kObjectTypeString) {
    // The run may outlive the kernel that owns the entries.
    std::ranges::transform(positions, out.data<StringElement>(), [&](int64_t position) {
      return StringScope::Keep(std::string(TextOf(StringsIn(entries)[position])));
    });
    return;
  }
  VisitNumber(entries.dtype(), [&]<typename T> {
    std::ranges::transform(positions, out.data<T>(), [&](int64_t position) { return entries.data<T>()[position]; });
  });
}

void TableKernel::WriteLabels(const Array &labels, std::span<const int64_t> chosen) const {
  const Array &out = call().Out();
  if (out.is_contiguous()) return WriteEntries(labels, chosen, out);
  const Array dense = call().environment->Scratch(out.dtype(), out.shape());
  WriteEntries(labels, chosen, dense);
  Copy(dense, out);
}

void TableKernel::Run() const {
  const Array &x = call().In(0);
  const Array &y = *call().outputs.back();
  const bool stages_x = !x.is_contiguous() || x.dtype() != dtype_;
  const bool is_half = kHalfTypes.contains(y.dtype());
  if (!stages_x && y.is_contiguous() && !is_half) return Compute(x, y);
  const Array dense_x = stages_x ? call().environment->Scratch(dtype_, x.shape()) : x;
  if (stages_x) Copy(x, dense_x, call().splitter());
  if (y.is_contiguous() && !is_half) return Compute(dense_x, y);
  const Array dense_y = call().environment->Scratch(is_half ? kNumberTypeFloat32 : y.dtype(), y.shape());
  Compute(dense_x, dense_y);
  Copy(dense_y, y, call().splitter());
}

Transform TransformOf(const Call &call) {
  constexpr auto kNames = std::to_array<std::string_view>({"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"});
  if (call.op().def().FindAttr("post_transform")->kind == ops::AttrDef::Kind::kString) {
    return static_cast<Transform>(std::ranges::find(kNames, call.op().StringAttr("post_transform")) - kNames.begin());
  }
  const auto number = call.Attr<int64_t>("post_transform");
  if (number >= 0 && number < std::ssize(kNames)) return static_cast<Transform>(number);
  throw ValueError(fmt::format("the attribute post_transform must be from 0 to 4, but is {}", number));
}

double Logistic(double x) { return 1 / (1 + std::exp(-x)); }

void Apply(Transform transform, std::span<double> scores) {
  if (transform == Transform::kLogistic || transform == Transform::kProbit) {
    std::ranges::transform(scores, scores.begin(), transform == Transform::kLogistic ? Logistic : Probit);
  } else if (transform != Transform::kNone) {
    Softmax(scores, transform == Transform::kSoftmaxZero);
  }
}

int64_t TopClass(Transform transform, std::span<const double> scores) {
  // Scores that are equal as float32 are a tie, however their sums were rounded on the way.
  const auto rank = [transform](double score) {
    const bool is_left_out = transform == Transform::kSoftmaxZero && CountsAsZero(score);
    return is_left_out ? -std::numeric_limits<float>::infinity() : static_cast<float>(score);
  };
  return std::ranges::max_element(scores, {}, rank) - scores.begin();
}

}  // namespace mindspore::kernels::ml
