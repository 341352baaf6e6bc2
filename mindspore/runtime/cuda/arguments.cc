#include "runtime/cuda/arguments.h"

namespace mindspore::runtime::cuda {

std::string_view TypeName(TypeId dtype) {
  static constexpr auto kNames = std::to_array<std::pair<TypeId, std::string_view>>({
    {kNumberTypeBool, "Bool"},
    {kNumberTypeInt8, "Int8"},
    {kNumberTypeInt16, "short"},
    {kNumberTypeInt32, "int"},
    {kNumberTypeInt64, "Index"},
    {kNumberTypeUInt8, "UInt8"},
    {kNumberTypeUInt16, "UInt16"},
    {kNumberTypeUInt32, "unsigned"},
    {kNumberTypeUInt64, "UInt64"},
    {kNumberTypeFloat16, "Half"},
    {kNumberTypeBFloat16, "BFloat"},
    {kNumberTypeFloat32, "float"},
    {kNumberTypeFloat64, "double"},
  });
  const auto *found = std::ranges::find(kNames, dtype, [](const auto &entry) { return entry.first; });
  if (found == kNames.end()) throw TypeError(fmt::format("a GPU has no kernels for {}", DTypeName(dtype)));
  return found->second;
}

TypeId BitsType(TypeId dtype) {
  for (const TypeId bits : {kNumberTypeUInt8, kNumberTypeUInt16, kNumberTypeUInt32, kNumberTypeUInt64}) {
    if (DTypeBits(bits) == DTypeBits(dtype)) return bits;
  }
  return dtype;
}

Array CounterAlong(IntSpan shape, size_t axis) {
  Extents strides(shape.size(), 0);
  strides[axis] = 1;
  return Counter(shape, strides);
}

Array Axes(const Array &array, size_t first, size_t end) {
  return array.Reinterpreted(array.dtype(), IntSpan(array.shape()).subspan(first, end - first),
                             IntSpan(array.strides()).subspan(first, end - first));
}

Array StillAlong(const Array &array, size_t axis, IntSpan shape) {
  Extents strides = array.strides();
  strides[axis] = 0;
  return array.Reinterpreted(array.dtype(), shape, strides);
}

Array AsVector(const Array &array, size_t after) {
  Extents shape(after + 1, 1);
  Extents strides(after + 1, 0);
  shape[0] = array.size();
  for (size_t axis = 0; axis < array.rank(); ++axis) {
    if (array.shape()[axis] != 1) strides[0] = array.strides()[axis];
  }
  return array.Reinterpreted(array.dtype(), shape, strides);
}

std::optional<Array> Regrouped(const Array &array, IntSpan shape) {
  if (array.is_contiguous()) return array.Reshaped(shape);
  const Array order = Counter(array.shape());
  const kernels::Loops loops = kernels::MergedLoops(std::array{&order, &array}, 0);
  Extents strides(shape.size(), 0);
  size_t loop = 0;
  int64_t taken = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    strides[axis] = taken * loops[loop].steps[1];
    taken *= shape[axis];
    if (loops[loop].count % taken != 0) return std::nullopt;
    if (taken < loops[loop].count) continue;
    ++loop;
    taken = 1;
  }
  return array.Reinterpreted(array.dtype(), shape, strides);
}

bool LiesInPacks(const Array &array, const kernels::Loops &loops, size_t which, int64_t count) {
  int64_t offsets = AddressOf(array);
  for (size_t loop = 1; loop < loops.size(); ++loop) offsets |= loops[loop].steps[which] * array.item_size();
  return loops[0].steps[which] == 1 && (offsets & (std::min(count * array.item_size(), kPackBytes) - 1)) == 0;
}

bool HasPackedRows(const Array &array) {
  int64_t offsets = AddressOf(array) | array.shape().back() * array.item_size();
  for (size_t axis = 0; axis + 1 < array.rank(); ++axis) offsets |= StepOf(array, axis);
  return array.strides().back() == 1 && offsets % kPackBytes == 0;
}

void AppendWalk(Words &words, std::span<const kernels::MergedLoop> loops, std::span<const Array *const> arrays) {
  if (loops.size() > kMaxLoops) {
    throw TypeError(
      fmt::format("a GPU's kernels take up to {} axes that do not merge, and this has {}", kMaxLoops, loops.size()));
  }
  words.push_back(std::ssize(loops));
  const size_t counts = words.size();
  const size_t steps = counts + kMaxLoops;
  words.resize(steps + kMaxLoops * arrays.size());
  for (size_t loop = 0; loop < loops.size(); ++loop) {
    words[counts + loop] = loops[loop].count;
    for (size_t i = 0; i < arrays.size(); ++i)
      words[steps + loop * arrays.size() + i] = loops[loop].steps[i] * std::max<int64_t>(arrays[i]->item_size(), 1);
  }
}

}  // namespace mindspore::runtime::cuda
