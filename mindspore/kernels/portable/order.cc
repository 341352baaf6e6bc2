#include <numbers>
#include <numeric>

#include "kernels/portable/families.h"
#include "kernels/scalar_types.h"
#include "kernels/strings.h"

namespace mindspore::kernels {
namespace {

double LogAddExp(double a, double b) {
  // Equal infinities have no difference.
  return a == b ? a + std::numbers::ln2 : Larger(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

void LogCumSumExp(const Call &call) {
  const Lanes lanes(call.In(0).shape(), AxisIndex(call.Attr<int64_t>("axis"), call.In(0).rank()));
  VisitFloat(call.In(0).dtype(), [&]<typename T> {
    for (int64_t lane = 0; lane < lanes.count(); ++lane) {
      double total = -std::numeric_limits<double>::infinity();
      for (int64_t i = 0; i < lanes.length; ++i) {
        total = LogAddExp(total, call.In(0).data<T>()[lanes.At(lane, i)]);
        call.Out().data<T>()[lanes.At(lane, i)] = static_cast<T>(total);
      }
    }
  });
}

Lanes SlicesOf(const Call &call) {
  const Array &x = call.In(0);
  if (!call.op().HasAttr("axis")) return {x.shape(), 0, x.rank()};
  return {x.shape(), AxisIndex(call.Attr<int64_t>("axis"), x.rank())};
}

/// Where the runs of equal slices lie once they are sorted.
struct Groups {
  std::span<int64_t> order;
  std::vector<std::span<int64_t>> runs;
};

void Sort(Groups &groups, absl::FunctionRef<bool(int64_t, int64_t)> less) {
  std::ranges::stable_sort(groups.order, less);
  for (auto first = groups.order.begin(); first != groups.order.end();) {
    const auto end = std::find_if(first + 1, groups.order.end(), [&](int64_t slice) { return less(*first, slice); });
    groups.runs.emplace_back(std::exchange(first, end), end);
  }
}

Groups GroupsOf(const Call &call) {
  const Lanes lanes = SlicesOf(call);
  Groups groups{call.Scratch<int64_t>(lanes.length)};
  std::iota(groups.order.begin(), groups.order.end(), 0);
  const auto group = [&](auto element) {
    const auto less = [&](int64_t i, int64_t j) {
      for (int64_t lane = 0; lane < lanes.count(); ++lane) {
        const auto a = element(lanes.At(lane, i));
        const auto b = element(lanes.At(lane, j));
        if (a != b && !(IsNan(a) && IsNan(b))) return a < b || IsNan(b);
      }
      return false;
    };
    Sort(groups, less);
  };
  const Array &x = call.In(0);
  if (x.dtype() == kObjectTypeString) {
    group([&](int64_t at) { return TextOf(StringsIn(x)[at]); });
  } else {
    VisitNumber<bool>(x.dtype(), [&]<typename T> { group([&](int64_t at) { return x.data<T>()[at]; }); });
  }
  return groups;
}

/// In each result, the one size that is left open is the number of distinct slices.
void UniqueSizes(const Call &call, Extents &shape) {
  std::ranges::replace(shape, int64_t{-1}, static_cast<int64_t>(GroupsOf(call).runs.size()));
}

void Unique(const Call &call) {
  Groups groups = GroupsOf(call);
  if (!call.Flag("sorted")) std::ranges::sort(groups.runs, {}, [](IntSpan run) { return run[0]; });
  const Lanes lanes = SlicesOf(call);
  const int64_t count = std::ssize(groups.runs);
  const int64_t bytes = lanes.inner * call.In(0).item_size();
  const auto give = [&](size_t result, int64_t at, int64_t value) {
    if (result < call.outputs.size()) call.Out(result).data<int64_t>()[at] = value;
  };
  for (int64_t i = 0; i < count; ++i) {
    const IntSpan run = groups.runs[i];
    for (int64_t outer = 0; outer < lanes.outer; ++outer) {
      std::copy_n(call.In(0).bytes() + (outer * lanes.length + run[0]) * bytes, bytes,
                  call.Out().bytes() + (outer * count + i) * bytes);
    }
    give(1, i, run[0]);
    for (const int64_t slice : run) give(2, slice, i);
    give(3, i, std::ssize(run));
  }
}

}  // namespace

KernelDefs OrderKernels() {
  return {
    IF_KEPT(Portable, "onnx.LogCumSumExp", kWideFloatTypes, DenseKernel(LogCumSumExp)),
    IF_KEPT(Portable, "onnx.Unique", kNativeTypes | kHalfTypes | kStringType, DenseKernel(Unique, UniqueSizes)),
  };
}

}  // namespace mindspore::kernels
