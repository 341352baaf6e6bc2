#include "kernels/portable/families.h"
#include "kernels/portable/totals.h"
#include "kernels/scalar_types.h"

namespace mindspore::kernels {
namespace {

/// Window `i` of `count` along an axis of `size`. Neighbours overlap where the division is not even.
struct Span {
  int64_t first;
  int64_t end;

  Span(int64_t i, int64_t count, int64_t size) : first(i * size / count), end(((i + 1) * size + count - 1) / count) {}
};

template <bool kMean, typename T>
T PoolWindow(const T *plane, int64_t width, Span rows, Span columns) {
  TotalOf<T> total;
  T largest = plane[rows.first * width + columns.first];
  for (int64_t row = rows.first; row < rows.end; ++row) {
    for (int64_t column = columns.first; column < columns.end; ++column) {
      const T element = plane[row * width + column];
      if constexpr (kMean) {
        total.Add(element);
      } else {
        largest = Larger(largest, element);
      }
    }
  }
  return kMean ? static_cast<T>(total.Mean((rows.end - rows.first) * (columns.end - columns.first))) : largest;
}

template <bool kMean>
void AdaptivePool(const Call &call) {
  const IntSpan image = IntSpan(call.In(0).shape()).last(2);
  const IntSpan pooled = IntSpan(call.Out().shape()).last(2);
  const int64_t planes = call.Out().size() / SizeOf(pooled);
  VisitFloat(call.In(0).dtype(), [&]<typename T> {
    ParallelFor(call.splitter(), planes, SizeOf(image), [&](int64_t begin, int64_t end) {
      T *out = call.Out().data<T>() + begin * pooled[0] * pooled[1];
      for (int64_t plane = begin; plane < end; ++plane) {
        const T *in = call.In(0).data<T>() + plane * image[0] * image[1];
        for (int64_t i = 0; i < pooled[0] * pooled[1]; ++i) {
          *out++ =
            PoolWindow<kMean>(in, image[1], {i / pooled[1], pooled[0], image[0]}, {i % pooled[1], pooled[1], image[1]});
        }
      }
    });
  });
}

}  // namespace

KernelDefs AdaptivePoolKernels() {
  return {
    IF_KEPT(Portable, "AdaptiveAvgPool2D", kWideFloatTypes, DenseKernel(AdaptivePool<true>)),
    IF_KEPT(Portable, "AdaptiveMaxPool2D", kWideFloatTypes, DenseKernel(AdaptivePool<false>)),
  };
}

}  // namespace mindspore::kernels
