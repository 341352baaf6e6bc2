// Kernels that combine or rank the elements along axes.

#include <memory>
#include <numeric>

#include "kernels/copy.h"
#include "kernels/elementwise.h"
#include "kernels/portable/families.h"
#include "kernels/portable/totals.h"
#include "kernels/scalar_types.h"

namespace mindspore::kernels {
namespace {

/// Each result starts as `start`, and takes in its elements by `kCombine`. Gives how many those are.
template <typename T, T (*kCombine)(T, T)>
int64_t Reduce(const Call &call, T start) {
  Copy(Array::View(kDTypeOf<T>, &start, {}, {}), call.Out());
  return Accumulate(call, call.Out(), [](const Row &row) {
    for (int64_t i = 0; i < row.length; ++i) row.at<T>(1, i) = kCombine(row.at<T>(1, i), row.at<T>(0, i));
  });
}

template <typename T>
void AddUpRow(const Row &row) {
  using Total = TotalOf<T>;
  if (row.step[1] != 0) {
    for (int64_t i = 0; i < row.length; ++i) row.at<Total>(1, i).Add(row.at<T>(0, i));
    return;
  }
  Total total = *row.data<Total>(1);
  for (int64_t i = 0; i < row.length; ++i) total.Add(row.at<T>(0, i));
  *row.data<Total>(1) = total;
}

template <bool kMean>
void ReduceSum(const Call &call) {
  VisitNumber(call.In(0).dtype(), [&]<typename T> {
    using Total = TotalOf<T>;
    // The dtype only gives the elements their size.
    const TypeId carrier = sizeof(Total) == sizeof(double) ? kNumberTypeFloat64 : kNumberTypeComplex128;
    const Array storage = call.environment->Scratch(carrier, call.Out().shape());
    const std::span totals(reinterpret_cast<Total *>(storage.bytes()), storage.size());
    std::ranges::uninitialized_fill(totals, Total());
    const int64_t count = Accumulate(call, storage, AddUpRow<T>);
    const bool direct = call.Out().is_contiguous();
    const Array results = direct ? call.Out() : call.environment->Scratch(kDTypeOf<T>, storage.shape());
    std::ranges::transform(totals, results.data<T>(), [count](const Total &total) {
      return static_cast<T>(kMean ? total.Mean(count) : total.Sum());
    });
    if (!direct) Copy(results, call.Out());
  });
}

/// Has the interface of a total. A product of float32 is kept in a double.
template <typename T>
struct RunningProduct {
  using Wide = std::conditional_t<std::floating_point<T>, double, T>;

  Wide product = 1;

  void Add(Wide factor) { product = Times(product, factor); }
  Wide Sum() const { return product; }
};

void ReduceProd(const Call &call) {
  VisitNumber(call.In(0).dtype(), [&]<typename T> { Reduce<T, Times<T>>(call, 1); });
}

template <bool kLargest>
void ReduceExtreme(const Call &call) {
  VisitNumber<bool>(call.In(0).dtype(), [&]<typename T> {
    using Limits = std::numeric_limits<T>;
    if constexpr (kLargest) {
      Reduce<T, Larger<T>>(call, Limits::has_infinity ? -Limits::infinity() : Limits::min());
    } else {
      Reduce<T, Smaller<T>>(call, Limits::has_infinity ? Limits::infinity() : Limits::max());
    }
  });
}

/// The position of the extreme element of a lane. A NaN beats every number, as in NumPy.
template <typename T>
int64_t ExtremePosition(const T *data, const Lanes &lanes, int64_t lane, bool largest, bool last) {
  const T *first = data + lanes.At(lane, 0);
  const auto beats = [largest](T a, T b) { return IsNan(a) ? !IsNan(b) : largest ? a > b : a < b; };
  int64_t best = 0;
  for (int64_t i = 1; i < lanes.length; ++i) {
    const T candidate = first[i * lanes.inner];
    if (last ? !beats(first[best * lanes.inner], candidate) : beats(candidate, first[best * lanes.inner])) best = i;
  }
  return best;
}

Lanes LanesAlong(const Array &array, int64_t axis) { return {array.shape(), AxisIndex(axis, array.rank())}; }

template <bool kLargest>
void ArgExtreme(const Call &call) {
  const Lanes lanes = LanesAlong(call.In(0), call.Attr<int64_t>("axis"));
  const bool last = call.Flag("select_last_index");
  VisitNumber(call.In(0).dtype(), [&]<typename T> {
    for (int64_t lane = 0; lane < lanes.count(); ++lane) {
      call.Out().data<int64_t>()[lane] = ExtremePosition(call.In(0).data<T>(), lanes, lane, kLargest, last);
    }
  });
}

void Hardmax(const Call &call) {
  const Array &input = call.In(0);
  const size_t axis = AxisIndex(call.Attr<int64_t>("axis"), input.rank());
  const Lanes lanes(input.shape(), axis, call.Flag("flatten") ? input.rank() : axis + 1);
  Fill(call.Out(), 0);
  VisitFloat(input.dtype(), [&]<typename T> {
    for (int64_t lane = 0; lane < lanes.count(); ++lane) {
      call.Out().data<T>()[lanes.At(lane, ExtremePosition(input.data<T>(), lanes, lane, true, false))] = 1;
    }
  });
}

template <bool kProduct>
void Cumulative(const Call &call) {
  const Lanes lanes = LanesAlong(call.In(0), call.Ints(1)[0]);
  const bool exclusive = call.Flag("exclusive");
  const bool reverse = call.Flag("reverse");
  VisitNumber(call.In(0).dtype(), [&]<typename T> {
    for (int64_t lane = 0; lane < lanes.count(); ++lane) {
      std::conditional_t<kProduct, RunningProduct<T>, TotalOf<T>> total;
      for (int64_t i = 0; i < lanes.length; ++i) {
        const int64_t at = lanes.At(lane, reverse ? lanes.length - 1 - i : i);
        const T element = call.In(0).data<T>()[at];
        if (!exclusive) total.Add(element);
        call.Out().data<T>()[at] = static_cast<T>(total.Sum());
        if (exclusive) total.Add(element);
      }
    }
  });
}

void TopK(const Call &call) {
  const int64_t axis = call.op().HasAttr("axis") ? call.Attr<int64_t>("axis") : -1;
  const bool largest = !call.op().HasAttr("largest") || call.Flag("largest");
  const Lanes lanes = LanesAlong(call.In(0), axis);
  const Lanes kept = LanesAlong(call.Out(), axis);
  const std::span<int64_t> order = call.Scratch<int64_t>(lanes.length);
  const Array indices = call.environment->Scratch(kNumberTypeInt64, call.Out().shape());
  VisitNumber(call.In(0).dtype(), [&]<typename T> {
    for (int64_t lane = 0; lane < lanes.count(); ++lane) {
      const T *first = call.In(0).data<T>() + lanes.At(lane, 0);
      // A NaN is the largest, and of equal elements the earlier comes first.
      const auto above = [](T a, T b) { return a > b || (IsNan(a) && !IsNan(b)); };
      const auto precedes = [&](int64_t i, int64_t j) {
        const T a = first[(largest ? i : j) * lanes.inner];
        const T b = first[(largest ? j : i) * lanes.inner];
        return above(a, b) || (!above(b, a) && i < j);
      };
      std::iota(order.begin(), order.end(), 0);
      // A heap is best for a few, and takes several times as long as sorting for many.
      const absl::FunctionRef<bool(int64_t, int64_t)> compare(precedes);
      if (kept.length <= lanes.length / 32) {
        std::ranges::partial_sort(order, order.begin() + kept.length, compare);
      } else {
        std::ranges::nth_element(order, order.begin() + kept.length, compare);
        std::ranges::sort(order.first(kept.length), compare);
      }
      for (int64_t i = 0; i < kept.length; ++i) {
        call.Out().data<T>()[kept.At(lane, i)] = first[order[i] * lanes.inner];
        indices.data<int64_t>()[kept.At(lane, i)] = order[i];
      }
    }
  });
  Copy(indices, call.Out(1));
}

void LocalResponseNormalization(const Call &call) {
  const Lanes lanes(call.In(0).shape(), 1);
  const auto size = call.Attr<int64_t>("size");
  const double scale = call.Attr<float>("alpha") / static_cast<double>(size);
  const double bias = call.Attr<float>("bias");
  const double beta = call.Attr<float>("beta");
  VisitFloat(call.In(0).dtype(), [&]<typename T> {
    const T *x = call.In(0).data<T>();
    for (int64_t lane = 0; lane < lanes.count(); ++lane) {
      for (int64_t c = 0; c < lanes.length; ++c) {
        double squares = 0;
        for (int64_t i = std::max<int64_t>(c - (size - 1) / 2, 0); i < std::min(c + size / 2 + 1, lanes.length); ++i) {
          const double neighbour = x[lanes.At(lane, i)];
          squares += neighbour * neighbour;
        }
        call.Out().data<T>()[lanes.At(lane, c)] =
          static_cast<T>(x[lanes.At(lane, c)] / std::pow(bias + scale * squares, beta));
      }
    }
  });
}

}  // namespace

KernelDefs ReduceKernels() {
  return {
    IF_KEPT(Portable, "ReduceSum", kNumberTypes, StridedKernel(ReduceSum<false>)),
    IF_KEPT(Portable, "ReduceMean", kNumberTypes, StridedKernel(ReduceSum<true>)),
    IF_KEPT(Portable, "ReduceProd", kNumberTypes, StridedKernel(ReduceProd)),
    IF_KEPT(Portable, "ReduceMax", kNativeTypes, StridedKernel(ReduceExtreme<true>)),
    IF_KEPT(Portable, "ReduceMin", kNativeTypes, StridedKernel(ReduceExtreme<false>)),
    IF_KEPT(Portable, "onnx.ArgMax", kNumberTypes, DenseKernel(ArgExtreme<true>)),
    IF_KEPT(Portable, "onnx.ArgMin", kNumberTypes, DenseKernel(ArgExtreme<false>)),
    IF_KEPT(Portable, "onnx.Hardmax", kWideFloatTypes, DenseKernel(Hardmax)),
    IF_KEPT(Portable, "CumSum", kNumberTypes, DenseKernel(Cumulative<false>)),
    IF_KEPT(Portable, "CumProd", kNumberTypes, DenseKernel(Cumulative<true>)),
    IF_KEPT(Portable, "TopK", kNumberTypes, DenseKernel(TopK)),
    IF_KEPT(Portable, "onnx.TopK", kNumberTypes, DenseKernel(TopK)),
    IF_KEPT(Portable, "onnx.LRN", kWideFloatTypes, DenseKernel(LocalResponseNormalization)),
  };
}

}  // namespace mindspore::kernels
