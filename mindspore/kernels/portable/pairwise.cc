#include <numeric>

#include "kernels/copy.h"
#include "kernels/portable/families.h"
#include "kernels/scalar_types.h"

namespace mindspore::kernels {
namespace {

/// The type that elements of type `T` are compared and added in. A double would round 64-bit integers.
template <typename T>
using Real = std::conditional_t<std::integral<T>, long double, double>;

/// The measures of two sub-arrays.
template <typename T>
struct Pairs {
  using R = Real<T>;

  std::span<const T> x;
  std::span<const T> y;
  R eps = 0;

  template <typename Term>
  R Sum(Term term) const {
    return std::inner_product(x.begin(), x.end(), y.begin(), R{0}, std::plus(), [&](R a, R b) { return term(a, b); });
  }
  R Dot() const { return Sum(std::multiplies()); }
  R Cosine() const { return Dot() / (std::sqrt(Pairs{x, x}.Dot()) * std::sqrt(Pairs{y, y}.Dot())); }
  bool Differ(R a, R b) const {
    if (std::isinf(a) || std::isinf(b)) return a != b;
    return !(std::abs(a - b) <= std::abs(eps) * std::max({R{1}, std::abs(a), std::abs(b)}));
  }
};

enum class Measure : uint8_t {
  kDot,
  kManhattan,
  kEuclidean,
  kCosine,
  kCosineDistance,
  kJaccard,
  kHamming,
  kMismatches
};

template <typename T, typename R = Real<T>>
R Measured(Measure measure, const Pairs<T> &pairs) {
  switch (measure) {
    case Measure::kDot:
      return pairs.Dot();
    case Measure::kManhattan:
      return pairs.Sum([](R a, R b) { return std::abs(a - b); });
    case Measure::kEuclidean:
      return std::sqrt(pairs.Sum([](R a, R b) { return (a - b) * (a - b); }));
    case Measure::kCosine:
      return pairs.Cosine();
    case Measure::kCosineDistance:
      return 1 - pairs.Cosine();
    case Measure::kJaccard:
      return 1 - pairs.Sum(Smaller<R>) / pairs.Sum(Larger<R>);
    case Measure::kHamming:
      return pairs.Sum(std::not_equal_to()) / static_cast<R>(pairs.x.size());
    case Measure::kMismatches:
      break;
  }
  return pairs.Sum([&](R a, R b) { return pairs.Differ(a, b); });
}

/// An operand as a contiguous array of `dtype`, whose last axis holds a sub-array and whose others are those kept.
Array SubArrays(const Call &call, size_t i, TypeId dtype) {
  const Array &input = call.In(i);
  const bool whole = !call.op().HasAttr("axes") || (!call.Flag("all_pairs") && input.rank() < call.In(1 - i).rank());
  Extents perm(input.rank());
  std::iota(perm.begin(), perm.end(), 0);
  const auto is_kept = [&](int64_t axis) {
    const auto names_it = [&](int64_t listed) { return std::cmp_equal(AxisIndex(listed, input.rank()), axis); };
    return !whole && std::ranges::none_of(call.op().IntsAttr("axes"), names_it);
  };
  const size_t kept = std::ranges::stable_partition(perm, is_kept).begin() - perm.begin();
  const Array sorted = input.Transposed(perm);
  const Array dense = call.environment->Scratch(dtype, sorted.shape());
  Copy(sorted, dense);
  const IntSpan sizes = sorted.shape();
  Extents shape(sizes.begin(), sizes.begin() + kept);
  // All pairs are a column of sub-arrays broadcast against a row of them.
  if (call.Flag("all_pairs")) shape = i == 0 ? Extents{SizeOf(shape), 1} : Extents{1, SizeOf(shape)};
  shape.push_back(SizeOf(sizes.subspan(kept)));
  return dense.Reshaped(shape);
}

/// Sub-array number `index`, counting in row-major order.
template <typename T>
std::span<const T> SubArray(const Array &all, int64_t index) {
  if (all.size() == 0) return {};
  const T *start = all.data<T>();
  for (size_t axis = all.rank() - 1; axis-- > 0; index /= all.shape()[axis]) {
    start += index % all.shape()[axis] * all.strides()[axis];
  }
  return {start, static_cast<size_t>(all.shape().back())};
}

template <typename T>
void Reduce(const Call &call, Measure measure) {
  const auto spread = [&](size_t i) {
    const Array all = SubArrays(call, i, kDTypeOf<T>);
    Extents shape = call.Out().shape();
    shape.push_back(all.shape().back());
    return all.BroadcastTo(shape);
  };
  const Array x = spread(0);
  const Array y = spread(1);
  const float eps = call.op().HasAttr("eps") ? call.Attr<float>("eps") : 0;
  const Array results = call.environment->Scratch(kNumberTypeFloat64, call.Out().shape());
  ParallelFor(call.splitter(), results.size(), x.shape().back(), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      results.data<double>()[i] = Measured(measure, Pairs<T>{SubArray<T>(x, i), SubArray<T>(y, i), eps});
    }
  });
  Copy(results, call.Out());
}

template <Measure kMeasure>
void Pairwise(const Call &call) {
  if (call.In(0).dtype() == kNumberTypeInt64) return Reduce<int64_t>(call, kMeasure);
  if (call.In(0).dtype() == kNumberTypeUInt64) return Reduce<uint64_t>(call, kMeasure);
  Reduce<double>(call, kMeasure);
}

}  // namespace

KernelDefs PairwiseKernels() {
  const auto kernel = [](std::string op, KernelFunction run) {
    return KernelDef{.op = std::move(op), .dtypes = kNativeTypes | kHalfTypes, .make = StridedKernel(run)};
  };
  return {
    IF_KEPT(kernel, "Dot", Pairwise<Measure::kDot>),
    IF_KEPT(kernel, "ManhattanDistance", Pairwise<Measure::kManhattan>),
    IF_KEPT(kernel, "EuclideanDistance", Pairwise<Measure::kEuclidean>),
    IF_KEPT(kernel, "CosineSimilarity", Pairwise<Measure::kCosine>),
    IF_KEPT(kernel, "CosineDistance", Pairwise<Measure::kCosineDistance>),
    IF_KEPT(kernel, "JaccardDistance", Pairwise<Measure::kJaccard>),
    IF_KEPT(kernel, "SimpleHammingDistance", Pairwise<Measure::kHamming>),
    IF_KEPT(kernel, "EqualsWithEps", Pairwise<Measure::kMismatches>),
  };
}

}  // namespace mindspore::kernels
