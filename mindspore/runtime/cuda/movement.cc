// Ops that move or fill in elements.

#include "kernels/copy.h"
#include "runtime/cuda/copies.h"
#include "runtime/cuda/families.h"
#include "runtime/cuda/map.h"

namespace mindspore::runtime::cuda {
namespace {

/// The portable kernel serves if it touches elements only through `Copy` and `Fill`.
OpKernel ByCopies(const std::string &op, uint32_t on_host = 0) {
  kernels::KernelDef def = *kernels::FindKernel(op, kernels::kPortable, kNumberTypeFloat32);
  def.make = [make = def.make](Call call) {
    PrepareCopies(call.Out().dtype());
    return make(std::move(call));
  };
  return {std::move(def), on_host};
}

Runner Trilu(const Call &call) {
  const TypeId bits = BitsType(call.Out().dtype());
  const Map map({{bits},
                 {bits, kPlace},
                 fmt::format("const auto y0 = x1 {} numbers[0] ? x0 : 0;", call.Flag("upper") ? ">=" : "<="),
                 1});
  return [map](const Call &c) {
    Extents diagonal(c.Out().rank(), 0);
    diagonal.back() = 1;
    diagonal[diagonal.size() - 2] = -1;
    map.Run({c.Out(), c.In(0), Counter(c.Out().shape(), diagonal)}, std::array{c.Has(1) ? c.Ints(1)[0] : 0});
  };
}

Runner Range(const Call &call) {
  const bool is_real = kFloatTypes.contains(call.Out().dtype());
  const Map map({{call.Out().dtype()},
                 {kPlace},
                 fmt::format("const auto y0 = Plus({0}({1}(numbers[0])), Times({0}(x0), {0}({1}(numbers[1]))));",
                             TypeName(WideType(call.Out().dtype())), is_real ? "DoubleOfBits" : ""),
                 2});
  return [map, is_real](const Call &c) {
    const auto number = [&](size_t i) { return is_real ? WordOf(c.Number(i)) : c.Ints(i)[0]; };
    map.Run({c.Out(), Counter(c.Out().shape())}, std::array{number(0), number(2)});
  };
}

}  // namespace

OpKernels MovementKernels() {
  OpKernels kernels = {
    ByCopies("onnx.ConstantOfShape", From(0)),
    ByCopies("Fill", From(0)),
    ByCopies("onnx.Pad", 1U << 1 | From(3)),
    ByCopies("microsoft.AppendToCache", From(2)),
    {Defined("onnx.Trilu", kComputedTypes, Trilu), From(1)},
    {Defined("onnx.Range", kFloatTypes | kSignedTypes, Range), From(0)},
  };
  for (const char *op : {"Identity", "Load", "Assign", "Concat", "onnx.BitCast", "onnx.CastLike"})
    kernels.push_back(ByCopies(op));
  for (const char *op : {"Reshape", "onnx.Reshape", "onnx.Flatten", "onnx.Squeeze", "onnx.Unsqueeze", "onnx.Expand",
                         "Transpose", "Tile", "onnx.Split", "Unstack", "Unpack", "onnx.Slice", "StridedSlice"}) {
    kernels.push_back(ByCopies(op, From(1)));
  }
  return kernels;
}

}  // namespace mindspore::runtime::cuda
