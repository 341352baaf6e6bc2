#include "ops/rules/common.h"

#include <numeric>

namespace mindspore::ops {

DimVector BroadcastShapes(Inference &op, DimSpan a, DimSpan b) {
  const bool a_is_longer = a.size() >= b.size();
  const DimSpan longer = a_is_longer ? a : b;
  const DimSpan shorter = a_is_longer ? b : a;
  DimVector dims(longer.begin(), longer.end());
  for (size_t back = 1; back <= shorter.size(); ++back) {
    const Dim x = a[a.size() - back];
    const Dim y = b[b.size() - back];
    const Dim result = Broadcast(x, y);
    if (x != y && x != 1 && y != 1) {
      op.Require(Eq(x, y) || Eq(x, 1) || Eq(y, 1),
                 "the shapes {} and {} do not broadcast: on axis -{}, {} and {} differ and neither is 1", Listed{a},
                 Listed{b}, back, x, y);
    }
    dims[dims.size() - back] = result;
  }
  return dims;
}

void RequireBroadcastsTo(Inference &op, size_t i, DimSpan target) {
  if (!op.Has(i)) return;
  const DimSpan dims = op.Dims(i);
  bool fits = dims.size() <= target.size();
  for (size_t back = 1; fits && back <= dims.size(); ++back) {
    const Dim size = dims[dims.size() - back];
    const Dim wanted = target[target.size() - back];
    fits = size == wanted || op.facts().Require(Eq(size, wanted) || Eq(size, 1));
  }
  if (!fits) op.Fail("{} must broadcast to {}, but has the shape {}", op.Name(i), Listed{target}, Listed{dims});
}

void RequireShape(Inference &op, size_t i, const DimVector &expected, std::string_view meaning) {
  if (!op.Has(i) || !op.HasRank(i)) return;
  const DimSpan dims = op.Dims(i);
  const auto [found, wanted] =
    std::ranges::mismatch(dims, expected, [&](Dim a, Dim b) { return a == b || op.facts().Require(Eq(a, b)); });
  if (found == dims.end() && wanted == expected.end()) return;
  throw SizeConflict(
    fmt::format("{} must have the shape {} ({}), but has {}", op.Name(i), Listed{expected}, meaning, Listed{dims}),
    dims.size() == expected.size() ? DimVector{*wanted, *found} : DimVector());
}

std::optional<DimVector> CommonShape(Inference &op, size_t count) {
  size_t first = 0;
  while (first < count && !op.HasRank(first)) ++first;
  if (first == count) return std::nullopt;
  DimVector dims = op.CopyDims(first);
  for (size_t i = first + 1; i < count; ++i) {
    const DimVector other = op.DimsOfRank(i, dims.size());
    for (size_t k = 0; k < dims.size(); ++k) {
      dims[k] = op.Unify(dims[k], other[k], "{} must have the shape {}, like {}, but has {}", op.Name(i), Listed{dims},
                         op.Name(first), Listed{other});
    }
  }
  return dims;
}

TypeId DTypeOperand(const Inference &op, size_t i) {
  const auto *type = op.Operand(i)->BuildValue()->as<Type>();
  if (type == nullptr) throw TypeError(fmt::format("{} must be a type, but is {}", op.Name(i), *op.Operand(i)));
  return type->type_id();
}

Format ImageFormat(const Inference &op) {
  const auto format = op.Attr<Format>("format");
  op.Check(format == NCHW || format == NHWC, "the attribute format must be NCHW or NHWC, but is number {}",
           static_cast<int64_t>(format));
  return format;
}

int64_t PositiveAttr(const Inference &op, std::string_view name) {
  const auto value = op.Attr<int64_t>(name);
  op.Check(value >= 1, "the attribute {} must be 1 or more, but is {}", name, value);
  return value;
}

IntVector FirstAxes(size_t count) {
  IntVector axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

}  // namespace mindspore::ops
