#include <mutex>
#include <numeric>

#include "kernels/composite.h"
#include "kernels/scalar_types.h"
#include "runtime/cpu/dynamic_range.h"
#include "runtime/cpu/families.h"
#include "runtime/cpu/staging.h"
#include "runtime/cpu/vector_codes.h"
#include "runtime/cpu/vector_columns.h"
#include "runtime/cpu/vector_rows.h"

namespace mindspore::runtime {
namespace {

using kernels::Array;
using kernels::Call;
using kernels::Extents;
using kernels::IntSpan;
using kernels::KernelDef;

/// How many cheap operations on an element take as long as one that involves an exponential.
constexpr int64_t kTranscendentalCost = 8;

KernelDef Elementwise(std::string_view op, kernels::RowFunction row) {
  return kernels::ElementwiseKernel(std::string(op), {}, [row](const Call & /*call*/) { return row; });
}

/// `kernel` where it `applies`, and else the portable one.
KernelDef OnlyIf(KernelDef kernel, bool (*applies)(const Call &)) {
  kernel.make = [make = kernel.make, applies](Call call) {
    return applies(call) ? make(std::move(call)) : PortableKernel(call);
  };
  return kernel;
}

/// Whether the call keeps only the batch and the channels of images that have the channels last.
bool PoolsImages(const Call &call) {
  const auto reduced = kernels::ReducedAxes(call);
  return reduced.size() > 2 && !reduced[0] && !reduced[1] && std::ranges::count(reduced, false) == 2 &&
         HasOrder(call.In(0), ChannelsLast(reduced.size()));
}

void AddUpPixels(const Call &call, int64_t pixels, double *totals) {
  const int64_t channels = call.In(0).shape()[1];
  kernels::ParallelFor(call.splitter(), call.In(0).shape()[0], pixels * channels, [&](int64_t begin, int64_t end) {
    for (int64_t image = begin; image < end; ++image) {
      BestVectorColumns().add_up(call.In(0).data<float>() + image * pixels * channels, pixels, channels,
                                 totals + image * channels);
    }
  });
}

/// Up to this many terms, a call for each row would take longer than its sum.
constexpr int64_t kShortSum = 8;

bool ReducesOnlyLastAxes(const Call &call) {
  return call.In(0).is_contiguous() && call.Out().is_contiguous() && std::ranges::is_sorted(kernels::ReducedAxes(call));
}

void AddUpShortRows(const Call &call, int64_t length, double divisor) {
  kernels::ParallelFor(call.splitter(), call.Out().size(), 2 * length, [&](int64_t begin, int64_t end) {
    const float *x = call.In(0).data<float>();
    float *y = call.Out().data<float>();
    for (int64_t row = begin; row < end; ++row) {
      const double sum = std::accumulate(x + row * length, x + (row + 1) * length, 0.0);
      y[row] = static_cast<float>(divisor == 1 ? sum : sum / divisor);
    }
  });
}

template <bool kLargest>
void ReduceExtreme(const Call &call) {
  Fill(call.Out(), (kLargest ? -1 : 1) * std::numeric_limits<double>::infinity());
  Accumulate(call, call.Out(), kLargest ? BestVectorRows().take_maxima : BestVectorRows().take_minima);
}

void DynamicQuantize(const Call &call) {
  DynamicRange range;
  std::mutex merging;
  kernels::ForEachRow({&call.In(0)}, call.splitter(), [&](const kernels::Row &row) {
    DynamicRange part;
    part.Take(row.data<float>(0), row.step[0], row.length);
    const std::lock_guard lock(merging);
    range = {kernels::Smaller(range.least, part.least), kernels::Larger(range.most, part.most)};
  });
  *call.Out(1).data<float>() = range.scale();
  *call.Out(2).data<uint8_t>() = range.zero_point();
  kernels::ForEachRow({&call.Out(), &call.In(0), &call.Out(1), &call.Out(2)}, call.splitter(),
                      [](const kernels::Row &row) { BestCodeRows().quantize[0][1](row, {}); });
}

template <bool kMean>
void ReduceSum(const Call &call) {
  if (call.In(0).size() == 0) return PortableKernel(call)->execute();
  const int64_t added = call.In(0).size() / call.Out().size();
  if (added <= kShortSum && ReducesOnlyLastAxes(call))
    return AddUpShortRows(call, added, kMean ? static_cast<double>(added) : 1);
  const Array totals = call.environment->Scratch(kNumberTypeFloat64, call.Out().shape());
  const std::span sums(totals.data<double>(), totals.size());
  std::ranges::fill(sums, 0);
  if (PoolsImages(call)) {
    AddUpPixels(call, added, sums.data());
  } else {
    Accumulate(call, totals, BestVectorRows().add_up);
  }
  WriteInOrder(call, {}, [&](const Array &result) {
    std::ranges::transform(sums, result.data<float>(), [count = static_cast<double>(added)](double sum) {
      return static_cast<float>(kMean ? sum / count : sum);
    });
  });
}

/// The order of the axes in which each row is one distribution, and the length of the rows.
std::pair<Extents, int64_t> Distributions(const Call &call) {
  const Array &input = call.In(0);
  const Extents listed = call.op().HasAttr("flatten")
                           ? Extents{call.Attr<int64_t>("axis")}
                           : Extents(call.op().IntsAttr("axis").begin(), call.op().IntsAttr("axis").end());
  const auto is_normalized = [&](int64_t axis) {
    return std::ranges::any_of(listed, [&](int64_t given) {
      const auto index = static_cast<int64_t>(kernels::AxisIndex(given, input.rank()));
      return call.Flag("flatten") ? axis >= index : axis == index;
    });
  };
  Extents order;
  int64_t length = 1;
  for (const bool normalized : {false, true}) {
    for (int64_t axis = 0; axis < std::ssize(input.shape()); ++axis) {
      if (is_normalized(axis) != normalized) continue;
      order.push_back(axis);
      if (normalized) length *= input.shape()[axis];
    }
  }
  return {order, length};
}

template <bool kLogarithm>
void Softmax(const Call &call) {
  Extents order;
  int64_t length = 0;
  std::tie(order, length) = Distributions(call);
  const Array x = InOrder(call, call.In(0), order);
  WriteInOrder(call, order, [&](const Array &y) {
    kernels::ParallelFor(
      call.splitter(), x.size() / length, length * kTranscendentalCost, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i)
          BestVectorRows().softmax(x.data<float>() + i * length, y.data<float>() + i * length, length, kLogarithm);
      });
  });
}

void LayerNormalization(const Call &call) {
  const Array &x = call.In(0);
  const IntSpan row = IntSpan(x.shape()).subspan(kernels::AxisIndex(call.Attr<int64_t>("axis"), x.rank()));
  const auto spans_row = [&](size_t i) { return !call.Has(i) || std::ranges::equal(call.In(i).shape(), row); };
  if (call.outputs.size() != 1 || !spans_row(1) || !spans_row(2)) return EvaluateExpansion(call);
  const int64_t length = SizeOf(row);
  const auto epsilon = call.Attr<float>("epsilon");
  kernels::ParallelFor(call.splitter(), x.size() / length, 2 * length, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      BestVectorRows().layer_norm(x.data<float>() + i * length, call.In(1).data<float>(),
                                  call.Has(2) ? call.In(2).data<float>() : nullptr,
                                  call.Out().data<float>() + i * length, length, epsilon);
    }
  });
}

void SoftmaxInputGrad(const Call &call) {
  Extents order;
  int64_t length = 0;
  std::tie(order, length) = Distributions(call);
  const Array y = InOrder(call, call.In(0), order);
  const Array dy = InOrder(call, call.In(1), order);
  const bool logarithm = call.Flag("logarithm");
  WriteInOrder(call, order, [&](const Array &dx) {
    kernels::ParallelFor(call.splitter(), y.size() / length, 4 * length, [&](int64_t begin, int64_t end) {
      for (int64_t at = begin * length; at < end * length; at += length) {
        BestVectorRows().softmax_gradient(y.data<float>() + at, dy.data<float>() + at, dx.data<float>() + at, length,
                                          logarithm);
      }
    });
  });
}

void LayerNormalizationGrad(const Call &call) {
  // The rows are added up in a fixed number of parts, so that the sums do not depend on the threads.
  constexpr int64_t kMaxParts = 32;
  constexpr int64_t kRowsInFloat32 = 32;
  const int64_t length = call.In(1).size();
  const int64_t rows = call.In(0).size() / length;
  const int64_t parts = std::min(rows, kMaxParts);
  const auto epsilon = call.Attr<float>("epsilon");
  const std::span<float> recent = call.Scratch<float>(parts * 2 * length);
  const std::span<double> sums = call.Scratch<double>(parts * 2 * length);
  kernels::ParallelFor(call.splitter(), parts, 4 * length * rows / kMaxParts, [&](int64_t begin, int64_t end) {
    for (int64_t part = begin; part < end; ++part) {
      float *few = &recent[part * 2 * length];
      double *all = &sums[part * 2 * length];
      std::fill_n(all, 2 * length, 0);
      const int64_t last = (part + 1) * rows / parts;
      for (int64_t first = part * rows / parts; first < last; first += kRowsInFloat32) {
        std::fill_n(few, 2 * length, 0);
        for (int64_t at = first * length; at < std::min(first + kRowsInFloat32, last) * length; at += length) {
          BestVectorRows().layer_norm_gradient(call.In(0).data<float>() + at, call.In(1).data<float>(),
                                               call.In(2).data<float>() + at, call.Out().data<float>() + at, few,
                                               length, epsilon);
        }
        BestVectorColumns().add_up(few, 1, 2 * length, all);
      }
    }
  });
  for (int64_t i = 0; i < 2 * length; ++i) {
    double total = 0;
    for (int64_t part = 0; part < parts; ++part) total += sums[part * 2 * length + i];
    call.Out(1 + i / length).data<float>()[i % length] = static_cast<float>(total);
  }
}

}  // namespace

std::vector<KernelDef> VectorKernels() {
  const VectorRows &rows = BestVectorRows();
  std::vector<KernelDef> kernels = {
    kernels::ElementwiseKernel("onnx.Gelu", {},
                               [&rows](const Call &call) {
                                 return call.op().StringAttr("approximate") == "none" ? rows.exact_gelu
                                                                                      : rows.tanh_gelu;
                               }),
    OnlyIf(Elementwise("Pow", rows.power), [](const Call &call) { return call.In(1).dtype() == kNumberTypeFloat32; }),
    {.op = "ReduceSum", .make = kernels::StridedKernel(ReduceSum<false>)},
    {.op = "ReduceMean", .make = kernels::StridedKernel(ReduceSum<true>)},
    {.op = "ReduceMax", .make = kernels::StridedKernel(ReduceExtreme<true>)},
    {.op = "ReduceMin", .make = kernels::StridedKernel(ReduceExtreme<false>)},
    {.op = "onnx.DynamicQuantizeLinear",
     .make = kernels::StridedKernel(DynamicQuantize),
     .layout = kernels::Layout::kLikeInput},
    {.op = "Softmax", .make = kernels::StridedKernel(Softmax<false>)},
    {.op = "onnx.Softmax", .make = kernels::StridedKernel(Softmax<false>)},
    {.op = "onnx.LogSoftmax", .make = kernels::StridedKernel(Softmax<true>)},
    {.op = "onnx.LayerNormalization", .make = kernels::DenseKernel(LayerNormalization)},
    {.op = "SoftmaxInputGrad", .make = kernels::StridedKernel(SoftmaxInputGrad)},
    {.op = "LayerNormalizationGrad", .make = kernels::DenseKernel(LayerNormalizationGrad)},
  };
  for (const auto &[op, row] : rows.elementwise) kernels.push_back(Elementwise(op, row));
  return kernels;
}

}  // namespace mindspore::runtime
