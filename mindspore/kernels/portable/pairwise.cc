#include <numeric>

#include "kernels/copy.h"
#include "kernels/portable/families.h"
#include "kernels/scalar_types.h"

namespace mindspore::kernels {
namespace {

using Values = std::span<const double>;
using Measure = double (*)(Values x, Values y, double eps);

template <typename Term>
double Sum(Values x, Values y, Term term) {
  return std::inner_product(x.begin(), x.end(), y.begin(), 0.0, std::plus(), term);
}

double Dot(Values x, Values y, double /*eps*/) { return Sum(x, y, std::multiplies()); }

double Manhattan(Values x, Values y, double /*eps*/) {
  return Sum(x, y, [](double a, double b) { return std::abs(a - b); });
}

double Euclidean(Values x, Values y, double /*eps*/) {
  return std::sqrt(Sum(x, y, [](double a, double b) { return (a - b) * (a - b); }));
}

double Cosine(Values x, Values y, double eps) {
  return Dot(x, y, eps) / (std::sqrt(Dot(x, x, eps)) * std::sqrt(Dot(y, y, eps)));
}

double CosineDistance(Values x, Values y, double eps) { return 1 - Cosine(x, y, eps); }

double Jaccard(Values x, Values y, double /*eps*/) {
  return 1 - Sum(x, y, Smaller<double>) / Sum(x, y, Larger<double>);
}

double Hamming(Values x, Values y, double /*eps*/) {
  return Sum(x, y, std::not_equal_to()) / static_cast<double>(x.size());
}

double Mismatches(Values x, Values y, double eps) {
  return Sum(x, y, [eps](double a, double b) {
    if (std::isinf(a) || std::isinf(b)) return a != b;
    return !(std::abs(a - b) <= std::abs(eps) * std::max({1.0, std::abs(a), std::abs(b)}));
  });
}

/// An operand as a matrix of float64, with one sub-array in each row.
Array SubArrays(const Call &call, size_t i) {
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
  const Array matrix = call.environment->Scratch(kNumberTypeFloat64, sorted.shape());
  Copy(sorted, matrix);
  const IntSpan shape = sorted.shape();
  return matrix.Reshaped(Extents{SizeOf(shape.first(kept)), SizeOf(shape.subspan(kept))});
}

template <Measure kMeasure>
void Pairwise(const Call &call) {
  const Array x = SubArrays(call, 0);
  const Array y = SubArrays(call, 1);
  const auto row = [](const Array &matrix, int64_t i) {
    return Values(matrix.data<double>() + i % matrix.shape()[0] * matrix.shape()[1], matrix.shape()[1]);
  };
  const double eps = call.op().HasAttr("eps") ? call.Attr<float>("eps") : 0;
  const int64_t repeats = call.Flag("all_pairs") ? y.shape()[0] : 1;
  const Array results = call.environment->Scratch(kNumberTypeFloat64, call.Out().shape());
  ParallelFor(call.splitter(), results.size(), x.shape()[1], [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) results.data<double>()[i] = kMeasure(row(x, i / repeats), row(y, i), eps);
  });
  Copy(results, call.Out());
}

}  // namespace

KernelDefs PairwiseKernels() {
  const auto kernel = [](std::string op, KernelFunction run) {
    return KernelDef{.op = std::move(op), .dtypes = kNativeTypes | kHalfTypes, .make = StridedKernel(run)};
  };
  return {
    kernel("Dot", Pairwise<Dot>),
    kernel("ManhattanDistance", Pairwise<Manhattan>),
    kernel("EuclideanDistance", Pairwise<Euclidean>),
    kernel("CosineSimilarity", Pairwise<Cosine>),
    kernel("CosineDistance", Pairwise<CosineDistance>),
    kernel("JaccardDistance", Pairwise<Jaccard>),
    kernel("SimpleHammingDistance", Pairwise<Hamming>),
    kernel("EqualsWithEps", Pairwise<Mismatches>),
  };
}

}  // namespace mindspore::kernels
