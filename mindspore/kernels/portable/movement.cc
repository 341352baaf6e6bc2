// Kernels that move elements. Most are a copy between two views.

#include <bit>
#include <numeric>

#include "kernels/copy.h"
#include "kernels/loop_nest.h"
#include "kernels/portable/families.h"
#include "kernels/small_types.h"
#include "utils/checked_math.h"
#include "utils/text.h"

namespace mindspore::kernels {
namespace {

void Move(const Call &call, const Array &from) { Copy(from, call.Out(), call.splitter()); }

void CopyInput(const Call &call) { Move(call, call.In(0)); }

void MoveInOrder(const Call &call, const Array &input) {
  const Array &output = call.Out();
  if (output.is_contiguous()) return Copy(input, output.Reshaped(input.shape()), call.splitter());
  const Array dense = call.environment->Scratch(input.dtype(), input.shape());
  Copy(input, dense, call.splitter());
  Move(call, dense.Reshaped(output.shape()));
}

void KeepOrder(const Call &call) { MoveInOrder(call, call.In(0)); }

/// The rule leaves the rank open only for an empty list of axes, which runtimes take to mean all.
void SqueezedSizes(const Call &call, Extents &shape) {
  shape.clear();
  std::ranges::remove_copy(call.In(0).shape(), std::back_inserter(shape), 1);
}

void Shape(const Call &call) {
  const Array &input = call.In(0);
  const auto start = call.Attr<int64_t>("start");
  const int64_t first = std::max<int64_t>(start < 0 ? start + std::ssize(input.shape()) : start, 0);
  Extents sizes(input.shape().begin() + first, input.shape().begin() + first + call.Out().size());
  Move(call, Array::View(kNumberTypeInt64, sizes.data(), call.Out().shape(), Extents{1}));
}

void Size(const Call &call) { *call.Out().data<int64_t>() = call.In(0).size(); }

void Transpose(const Call &call) {
  Extents perm(call.In(0).rank());
  std::iota(perm.rbegin(), perm.rend(), 0);
  if (call.Has(1)) perm = call.Ints(1);
  for (int64_t &axis : perm) axis = static_cast<int64_t>(AxisIndex(axis, perm.size()));
  Move(call, call.In(0).Transposed(perm));
}

void Tile(const Call &call) {
  const Array &input = call.In(0);
  const Array &output = call.Out();
  Extents shape;
  Extents from;
  Extents to;
  for (size_t axis = 0; axis < input.rank(); ++axis) {
    const int64_t size = input.shape()[axis];
    shape.insert(shape.end(), {output.shape()[axis] / size, size});
    from.insert(from.end(), {0, input.strides()[axis]});
    to.insert(to.end(), {output.strides()[axis] * size, output.strides()[axis]});
  }
  Copy(input.Reinterpreted(input.dtype(), shape, from), output.Reinterpreted(input.dtype(), shape, to),
       call.splitter());
}

void Concat(const Call &call) {
  const size_t axis = AxisIndex(call.Attr<int64_t>("axis"), call.Out().rank());
  int64_t first = 0;
  for (const Array *part : call.inputs) {
    Copy(*part, call.Out().Sliced(axis, first, part->shape()[axis]), call.splitter());
    first += part->shape()[axis];
  }
}

void Split(const Call &call) {
  const size_t axis = AxisIndex(call.Attr<int64_t>("axis"), call.In(0).rank());
  int64_t first = 0;
  for (const Array *part : call.outputs) {
    Copy(call.In(0).Sliced(axis, first, part->shape()[axis]), *part, call.splitter());
    first += part->shape()[axis];
  }
}

void Unstack(const Call &call) {
  const size_t axis = AxisIndex(call.Attr<int64_t>("axis"), call.In(0).rank());
  Extents shape = call.In(0).shape();
  Extents strides = call.In(0).strides();
  shape.erase(shape.begin() + axis);
  strides.erase(strides.begin() + axis);
  for (int64_t i = 0; const Array *slice : call.outputs) {
    Copy(call.In(0).Sliced(axis, i++, 1).Reinterpreted(slice->dtype(), shape, strides), *slice, call.splitter());
  }
}

/// The first position of a slice that is not empty.
int64_t FirstPosition(int64_t start, int64_t size) {
  return std::clamp<int64_t>(start < 0 ? start + size : start, 0, size - 1);
}

void Slice(const Call &call) {
  const Extents starts = call.Ints(1);
  const Extents axes = call.Has(3) ? call.Ints(3) : Extents();
  const Extents steps = call.Has(4) ? call.Ints(4) : Extents(starts.size(), 1);
  Array view = call.In(0);
  for (size_t i = 0; i < starts.size(); ++i) {
    const size_t axis = axes.empty() ? i : AxisIndex(axes[i], view.rank());
    view = view.Sliced(axis, FirstPosition(starts[i], view.shape()[axis]), call.Out().shape()[axis], steps[i]);
  }
  Move(call, view);
}

void StridedSlice(const Call &call) {
  const Extents begin = call.Ints(1);
  const Extents steps = call.Ints(3);
  const auto mask = [&](std::string_view name) {
    return call.Attr<uint64_t>(name) & ((uint64_t{1} << begin.size()) - 1);
  };
  Array view = call.In(0);
  const size_t skipped = view.rank() - (begin.size() - std::popcount(mask("ellipsis_mask") | mask("new_axis_mask")));
  for (size_t i = 0, axis = 0, result_axis = 0; i < begin.size(); ++i) {
    const auto marked = [&](std::string_view name) { return (mask(name) >> i & 1) != 0; };
    if (marked("ellipsis_mask")) {
      axis += skipped;
      result_axis += skipped;
    } else if (marked("new_axis_mask")) {
      ++result_axis;
    } else {
      const bool single = marked("shrink_axis_mask");
      const int64_t start = !single && marked("begin_mask") ? (steps[i] < 0 ? -1 : 0) : begin[i];
      view = view.Sliced(axis, FirstPosition(start, view.shape()[axis]), single ? 1 : call.Out().shape()[result_axis++],
                         steps[i]);
      ++axis;
    }
  }
  MoveInOrder(call, view);
}

/// The position in an axis of `size` that a padded position, counted from that axis's start, takes its value from.
int64_t PadSource(std::string_view mode, int64_t position, int64_t size) {
  if (mode == "wrap") return FloorRemainder(position, size);
  if (mode == "edge" || size == 1) return std::clamp<int64_t>(position, 0, size - 1);
  const int64_t phase = FloorRemainder(position, 2 * (size - 1));
  return phase < size ? phase : 2 * (size - 1) - phase;
}

void Pad(const Call &call) {
  const Array &output = call.Out();
  const Extents pads = call.Ints(1);
  const Extents axes = call.Has(3) ? call.Ints(3) : Extents();
  Extents before(output.rank(), 0);
  for (size_t i = 0; i < pads.size() / 2; ++i) before[axes.empty() ? i : AxisIndex(axes[i], output.rank())] = pads[i];

  // Negative pads are cut off first.
  Array kept = call.In(0);
  Array inside = output;
  for (size_t axis = 0; axis < output.rank(); ++axis) {
    const int64_t cut = std::max<int64_t>(CheckedSub(0, before[axis]), 0);
    before[axis] = std::max<int64_t>(before[axis], 0);
    const int64_t count = std::max<int64_t>(std::min(kept.shape()[axis] - cut, output.shape()[axis] - before[axis]), 0);
    kept = kept.Sliced(axis, cut, count);
    inside = inside.Sliced(axis, before[axis], count);
  }
  const std::string_view mode = call.op().StringAttr("mode");
  if (mode != "constant" && kept.size() == 0)
    throw ValueError(fmt::format("the mode {} has no elements to pad with", mode));
  Copy(kept, inside, call.splitter());

  // Each axis pads all that the earlier ones have filled.
  for (size_t axis = 0; axis < output.rank(); ++axis) {
    Array slab = output;
    for (size_t later = axis + 1; later < output.rank(); ++later)
      slab = slab.Sliced(later, before[later], kept.shape()[later]);
    const int64_t size = kept.shape()[axis];
    const int64_t total = output.shape()[axis];
    const int64_t lead = std::min(before[axis], total);
    for (const auto &[first, end] : {std::pair<int64_t, int64_t>(0, lead), {lead + size, total}}) {
      if (mode != "constant") {
        for (int64_t i = first; i < end; ++i)
          Copy(slab.Sliced(axis, lead + PadSource(mode, i - lead, size), 1), slab.Sliced(axis, i, 1));
      } else if (call.Has(2)) {
        Copy(call.In(2).Reshaped({}), slab.Sliced(axis, first, end - first));
      } else {
        Fill(slab.Sliced(axis, first, end - first),
             call.op().HasAttr("float_value") ? call.Attr<float>("float_value") : 0);
      }
    }
  }
}

void Trilu(const Call &call) {
  const Array &output = call.Out();
  const size_t rank = output.rank();
  const int64_t rows = output.shape()[rank - 2];
  const int64_t columns = output.shape()[rank - 1];
  const int64_t k = std::clamp(call.Has(1) ? call.Ints(1)[0] : 0, -rows - 1, columns + 1);
  const bool upper = call.Flag("upper");
  CopyInput(call);
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t edge = std::clamp<int64_t>(row + k + (upper ? 0 : 1), 0, columns);
    Fill(output.Sliced(rank - 2, row, 1).Sliced(rank - 1, upper ? 0 : edge, upper ? edge : columns - edge), 0);
  }
}

void Assign(const Call &call) {
  const Array &weight = call.In(0);
  // Its array is an unpacked copy, so the tensor would not change.
  if (kSubByteTypes.contains(weight.dtype())) throw TypeError("a weight of fewer than 8 bits cannot be assigned to");
  // Asking for a writable pointer tells packed copies of the weight that they are stale.
  if (weight.source() != nullptr) const_cast<tensor::Tensor *>(weight.source())->data_c();
  // An executable lets the value and the result share the weight's storage where it can.
  const bool in_place = call.Out().bytes() == weight.bytes();
  const Array &value = call.In(1);
  if (in_place && value.bytes() == weight.bytes() && value.is_contiguous()) return;
  if (in_place && value.bytes() == weight.bytes()) return Move(call, Duplicate(value));
  Move(call, value);
  if (!in_place) Copy(call.Out(), weight, call.splitter());
}

void BitCast(const Call &call) {
  // A bool must not hold any byte but 0 or 1, so it is converted from one.
  const TypeId dtype = call.Out().dtype() == kNumberTypeBool ? kNumberTypeUInt8 : call.Out().dtype();
  const Array &x = call.In(0);
  Copy(x.Reinterpreted(dtype, x.shape(), x.strides()), call.Out(), call.splitter());
}

}  // namespace

KernelDefs MovementKernels() {
  const auto mover = [](std::string op, KernelFunction run, Layout layout = Layout::kRowMajor,
                        SizeFunction sizes = nullptr) {
    return KernelDef{
      .op = std::move(op), .dtypes = TypeSet::All(), .make = StridedKernel(run, sizes), .layout = layout};
  };
  return {
    IF_KEPT(Portable, "onnx.BitCast", TypeSet::All(), StridedKernel(BitCast)),

    IF_KEPT(mover, "Identity", CopyInput),
    IF_KEPT(mover, "Load", CopyInput),
    IF_KEPT(mover, "Assign", Assign),
    IF_KEPT(mover, "Reshape", KeepOrder),
    IF_KEPT(mover, "onnx.Reshape", KeepOrder),
    IF_KEPT(mover, "onnx.Flatten", KeepOrder),
    IF_KEPT(mover, "onnx.Squeeze", KeepOrder, Layout::kRowMajor, SqueezedSizes),
    IF_KEPT(mover, "onnx.Unsqueeze", KeepOrder),
    IF_KEPT(mover, "onnx.Shape", Shape),
    IF_KEPT(mover, "onnx.Size", Size),
    IF_KEPT(mover, "onnx.Expand", CopyInput),
    IF_KEPT(mover, "Transpose", Transpose),
    IF_KEPT(mover, "Tile", Tile),
    IF_KEPT(mover, "Concat", Concat, Layout::kLikeInput),
    IF_KEPT(mover, "onnx.Split", Split, Layout::kLikeInput),
    IF_KEPT(mover, "Unstack", Unstack),
    IF_KEPT(mover, "Unpack", Unstack),
    IF_KEPT(mover, "onnx.Slice", Slice, Layout::kLikeInput),
    IF_KEPT(mover, "onnx.Pad", Pad, Layout::kLikeInput),
    IF_KEPT(mover, "onnx.Trilu", Trilu),
    IF_KEPT(mover, "StridedSlice", StridedSlice),
  };
}

}  // namespace mindspore::kernels
