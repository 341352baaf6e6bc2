#include "runtime/cuda/copies.h"

#include <absl/container/flat_hash_map.h>

#include <cstring>

#include "kernels/copy.h"
#include "runtime/cuda/map.h"
#include "runtime/cuda/queue.h"

namespace mindspore::runtime::cuda {
namespace {

constexpr size_t kBytesAmongArguments = 1024;

/// From `kPlace`, it fills with the bits of its number.
Map Converter(TypeId from, TypeId to) {
  // Writing the text takes longer than a launch.
  thread_local absl::flat_hash_map<std::tuple<const Gpu *, TypeId, TypeId>, Map> known;
  const std::tuple<const Gpu *, TypeId, TypeId> key(&Queue::Current().gpu(), from, to);
  if (const auto found = known.find(key); found != known.end()) return found->second;
  const Map map(from == kPlace ? Map::Form{{to}, {}, "const Index y0 = numbers[0];", 1}
                               : Map::Form{{to}, {from}, "const auto y0 = x0;"});
  return known.emplace(key, map).first->second;
}

const Function &Uploader() {
  return Queue::Current().Declare("#include \"upload.cuh\"\nKERNEL(UploadArguments) { Upload(arguments); }\n");
}

/// Whether both are the same bytes in the same order, without gaps.
bool AreLaidOutAlike(const Array &from, const Array &to) {
  if (from.dtype() != to.dtype() || from.size() != to.size()) return false;
  const kernels::Loops loops = kernels::MergedLoops(std::array{&to, &from}, 0);
  return loops.size() == 1 && loops[0].steps[0] == 1 && loops[0].steps[1] == 1;
}

Array DenseOnDevice(TypeId dtype, IntSpan shape) {
  Array array(dtype, shape);
  Queue::Current().gpu().allocate_memory(array);
  return array;
}

void UploadBytes(const Array &from, const Array &to) {
  constexpr int kThreads = 256;
  if (from.byte_size() > kBytesAmongArguments)
    return Queue::Current().Upload(from.bytes(), AddressOf(to), from.byte_size());
  Words words = {AddressOf(to), static_cast<int64_t>(from.byte_size())};
  words.resize(2 + kBytesAmongArguments / sizeof(int64_t));
  std::memcpy(&words[2], from.bytes(), from.byte_size());
  Queue::Current().Launch(Uploader(), 1, kThreads, std::move(words));
}

}  // namespace

void CopyToDevice(const Array &from, const Array &to) {
  if (AreLaidOutAlike(from, to)) return UploadBytes(from, to);
  const Array converted = Array::Empty(to.dtype(), from.shape());
  Copy(from, converted);
  if (AreLaidOutAlike(converted, to)) return UploadBytes(converted, to);
  if (converted.size() == 1 && converted.byte_size() <= sizeof(int64_t)) {
    int64_t bits = 0;
    std::memcpy(&bits, converted.bytes(), converted.byte_size());
    return Converter(kPlace, BitsType(to.dtype())).Run({to}, {&bits, 1});
  }
  const Array dense = DenseOnDevice(to.dtype(), from.shape());
  UploadBytes(converted, dense);
  CopyOnDevice(dense, to);
}

void CopyToHost(const Array &from, const Array &to) {
  if (AreLaidOutAlike(from, to)) return Queue::Current().Download(AddressOf(from), to.bytes(), to.byte_size());
  const Array dense = from.is_contiguous() ? from : DenseOnDevice(from.dtype(), from.shape());
  CopyOnDevice(from, dense);
  const Array fetched =
    to.is_contiguous() && AreLaidOutAlike(dense, to) ? to : Array::Empty(from.dtype(), from.shape());
  Queue::Current().Download(AddressOf(dense), fetched.bytes(), fetched.byte_size());
  Copy(fetched, to);
}

void CopyOnDevice(const Array &from, const Array &to) {
  if (from.dtype() != to.dtype()) return Converter(from.dtype(), to.dtype()).Run(std::array{&to, &from});
  // A decoder that appends finds the earlier parts in their place.
  if (from.bytes() == to.bytes() &&
      std::ranges::all_of(kernels::MergedLoops(std::array{&to, &from}, 0),
                          [](const kernels::MergedLoop &loop) { return loop.steps[0] == loop.steps[1]; }))
    return;
  if (to.dtype() == kNumberTypeComplex128) {
    const auto halves = [](const Array &array) {
      Extents shape = array.shape();
      Extents strides = array.strides();
      for (int64_t &stride : strides) stride *= 2;
      shape.push_back(2);
      strides.push_back(1);
      return array.Reinterpreted(kNumberTypeUInt64, shape, strides);
    };
    return CopyOnDevice(halves(from), halves(to));
  }
  Converter(BitsType(to.dtype()), BitsType(to.dtype())).Run(std::array{&to, &from});
}

void PrepareCopies(TypeId dtype) {
  Converter(BitsType(dtype), BitsType(dtype));
  Converter(kPlace, BitsType(dtype));
  Uploader();
}

}  // namespace mindspore::runtime::cuda
