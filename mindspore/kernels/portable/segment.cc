#include "kernels/copy.h"
#include "kernels/portable/families.h"
#include "kernels/scalar_types.h"

namespace mindspore::kernels {
namespace {

void EmbeddingLookup(const Call &call) {
  const Array &table = call.In(0);
  const Extents indices = call.Ints(1);
  const int64_t offset = call.Ints(2)[0];
  Extents shape = table.shape();
  shape[0] = std::ssize(indices);
  // The table is read through its strides, since making it contiguous would copy all of it.
  const bool direct = call.Out().is_contiguous();
  const Array rows = direct ? call.Out().Reshaped(shape) : call.environment->Scratch(table.dtype(), shape);
  const size_t row_bytes = rows.byte_size() / indices.size();
  for (size_t i = 0; i < indices.size(); ++i) {
    int64_t row = 0;
    if (__builtin_sub_overflow(indices[i], offset, &row) || row < 0 || row >= table.shape()[0]) {
      std::fill_n(rows.bytes() + i * row_bytes, row_bytes, std::byte{0});
    } else {
      Copy(table.Sliced(0, row, 1), rows.Sliced(0, static_cast<int64_t>(i), 1));
    }
  }
  if (!direct) Copy(rows.Reshaped(call.Out().shape()), call.Out(), call.splitter());
}

void UnsortedSegmentSum(const Call &call) {
  const Array &sums = call.Out();
  const int64_t count = sums.shape()[0];
  const int64_t length = sums.size() / count;
  const Extents ids = call.Ints(1);
  Fill(sums, 0, call.splitter());
  VisitNumber(sums.dtype(), [&]<typename T> {
    for (int64_t i = 0; i < std::ssize(ids); ++i) {
      if (ids[i] < 0) continue;
      if (ids[i] >= count) throw ValueError(fmt::format("the id {} is out of range for {} segments", ids[i], count));
      T *sum = sums.data<T>() + ids[i] * length;
      std::transform(sum, sum + length, call.In(0).data<T>() + i * length, sum, Plus<T>);
    }
  });
}

}  // namespace

KernelDefs SegmentKernels() {
  return {
    IF_KEPT(Portable, "EmbeddingLookup", TypeSet::All(), StridedKernel(EmbeddingLookup)),
    IF_KEPT(Portable, "UnsortedSegmentSum", kNumberTypes, DenseKernel(UnsortedSegmentSum)),
  };
}

}  // namespace mindspore::kernels
