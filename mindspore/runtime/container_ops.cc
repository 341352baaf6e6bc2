#include "runtime/container_ops.h"

#include "kernels/copy.h"
#include "runtime/container_maps.h"
#include "runtime/containers.h"
#include "utils/checked_math.h"
#include "utils/text.h"

namespace mindspore::runtime {
namespace {

using kernels::Array;
using kernels::Call;
using kernels::Extents;

Array Kept(const Call &call, const Array &value) { return Retained(value, call.environment->memory()); }

template <typename T>
Array Scalar(const Call &call, T value) {
  return Kept(call, Array::View(kernels::kDTypeOf<T>, &value, {}, {}));
}

const Sequence &SequenceIn(const Call &call) {
  const Sequence *sequence = Sequence::Of(call.In(0));
  if (sequence == nullptr) throw TypeError("it needs a sequence, but gets " + ValueText(call.In(0)));
  return *sequence;
}

/// Operand `i` counted from the front, which may be at most `last` and is that by default.
int64_t Position(const Call &call, size_t i, int64_t last) {
  if (last < 0) throw ValueError("the sequence is empty");
  if (!call.Has(i)) return last;
  if (call.In(i).size() != 1) throw ValueError(fmt::format("position must have one element, but is {}", call.In(i)));
  const int64_t position = call.Ints(i)[0];
  const int64_t length = SequenceIn(call).length();
  if (position > last || position < -length) {
    throw ValueError(fmt::format("the position {} is out of range for a sequence of length {}", position, length));
  }
  return position < 0 ? position + length : position;
}

size_t AxisOf(const Call &call, size_t rank) {
  const auto axis = call.Attr<int64_t>("axis");
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count) throw ValueError(fmt::format("axis {} is out of range for rank {}", axis, rank));
  return kernels::AxisIndex(axis, rank);
}

Array Construct(const Call &call) {
  std::vector<Array> tensors;
  tensors.reserve(call.inputs.size());
  for (const Array *tensor : call.inputs) tensors.push_back(Kept(call, *tensor));
  return Sequence(std::move(tensors)).Handle();
}

Array Length(const Call &call) { return Scalar(call, SequenceIn(call).length()); }

Array At(const Call &call) {
  return Kept(call, SequenceIn(call).tensors()[Position(call, 1, SequenceIn(call).length() - 1)]);
}

Array Insert(const Call &call) {
  return SequenceIn(call).Inserted(Position(call, 2, SequenceIn(call).length()), Kept(call, call.In(1))).Handle();
}

Array Erase(const Call &call) {
  return SequenceIn(call).Erased(Position(call, 1, SequenceIn(call).length() - 1)).Handle();
}

Extents PartSizes(const Call &call, int64_t total) {
  Extents given = call.Has(1) ? call.Ints(1) : Extents{1};
  if (call.Has(1) && call.In(1).rank() != 0) {
    if (call.In(1).rank() != 1) throw ValueError(fmt::format("split must have rank 1, but is {}", call.In(1)));
    int64_t sum = 0;
    for (const int64_t size : given) {
      if (size < 0) throw ValueError(fmt::format("the sizes {} include a negative one", ListText(given)));
      sum = CheckedAdd(sum, size);
    }
    if (sum == total) return given;
    throw ValueError(
      fmt::format("the sizes {} add up to {}, but the axis has the size {}", ListText(given), sum, total));
  }
  const int64_t chunk = given[0];
  if (chunk < 1) throw ValueError(fmt::format("the size of the parts must be 1 or more, but is {}", chunk));
  // An axis of an empty tensor can be of any length.
  constexpr int64_t kMaxParts = 1 << 26;
  if (total / chunk > kMaxParts) throw ValueError(fmt::format("it would give more than {} tensors", kMaxParts));
  Extents sizes(total / chunk, chunk);
  if (total % chunk != 0) sizes.push_back(total % chunk);
  return sizes;
}

Array Split(const Call &call) {
  const size_t axis = AxisOf(call, call.In(0).rank());
  const Extents sizes = PartSizes(call, call.In(0).shape()[axis]);
  const bool drop_axis = !call.Has(1) && !call.Attr<bool>("keepdims");
  // The parts are views of one copy.
  const Array whole = Kept(call, call.In(0));
  const auto owner = std::make_shared<Array>(whole);
  std::vector<Array> parts;
  parts.reserve(sizes.size());
  for (int64_t start = 0; const int64_t size : sizes) {
    const Array part = whole.Sliced(axis, std::exchange(start, start + size), size);
    Extents shape = part.shape();
    Extents strides = part.strides();
    if (drop_axis) {
      shape.erase(shape.begin() + axis);
      strides.erase(strides.begin() + axis);
    }
    parts.push_back(Array::View(part.dtype(), part.bytes(), shape, strides, owner));
  }
  return Sequence(std::move(parts)).Handle();
}

Array WithNewAxis(const Array &tensor, size_t axis) {
  Extents shape = tensor.shape();
  Extents strides = tensor.strides();
  shape.insert(shape.begin() + axis, 1);
  strides.insert(strides.begin() + axis, 0);
  return Array::View(tensor.dtype(), tensor.bytes(), shape, strides);
}

Array Concat(const Call &call) {
  const std::span<const Array> tensors = SequenceIn(call).tensors();
  if (tensors.empty()) throw ValueError("the sequence is empty");
  const bool stacks = call.Attr<bool>("new_axis");
  const Array &first = tensors[0];
  const size_t axis = AxisOf(call, first.rank() + static_cast<size_t>(stacks));
  int64_t total = 0;
  for (const Array &tensor : tensors) {
    Extents others = tensor.shape();
    if (!stacks && tensor.rank() == first.rank()) others[axis] = first.shape()[axis];
    if (others != first.shape()) throw ValueError(fmt::format("the tensors {} and {} cannot be joined", first, tensor));
    total = CheckedAdd(total, stacks ? 1 : tensor.shape()[axis]);
  }
  Extents shape = stacks ? WithNewAxis(first, axis).shape() : first.shape();
  shape[axis] = total;
  Array joined(first.dtype(), shape);
  call.environment->memory().allocate_memory(joined);
  for (int64_t start = 0; const Array &tensor : tensors) {
    const Array part = stacks ? WithNewAxis(tensor, axis) : tensor;
    kernels::Copy(part, joined.Sliced(axis, start, part.shape()[axis]), call.splitter());
    start += part.shape()[axis];
  }
  return joined;
}

Array PassOn(const Call &call) { return call.Has(0) ? Kept(call, call.In(0)) : EmptyOptional(); }

Array HasElement(const Call &call) { return Scalar(call, call.Has(0) && !IsEmptyOptional(call.In(0))); }

Array GetElement(const Call &call) {
  if (IsEmptyOptional(call.In(0))) throw ValueError("the optional is empty");
  return PassOn(call);
}

constexpr auto kOps = std::to_array<std::pair<std::string_view, ContainerOp>>({
  {"Identity", PassOn},
  {"onnx.SequenceEmpty", Construct},
  {"onnx.SequenceConstruct", Construct},
  {"onnx.SequenceLength", Length},
  {"onnx.SequenceAt", At},
  {"onnx.SequenceInsert", Insert},
  {"onnx.SequenceErase", Erase},
  {"onnx.SplitToSequence", Split},
  {"onnx.ConcatFromSequence", Concat},
  {"onnx.Optional", PassOn},
  {"onnx.OptionalHasElement", HasElement},
  {"onnx.OptionalGetElement", GetElement},
  {"ml.ZipMap", ZipMap},
  {"ml.CastMap", CastMap},
  {"ml.DictVectorizer", VectorizeMap},
});

}  // namespace

ContainerOp FindContainerOp(std::string_view op) {
  const auto *found = std::ranges::find(kOps, op, [](const auto &entry) { return entry.first; });
  return found != kOps.end() ? found->second : nullptr;
}

}  // namespace mindspore::runtime
