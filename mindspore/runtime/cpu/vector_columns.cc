#include "runtime/cpu/vector_columns.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/cpu/vector_columns.cc"
// clang-format off
#include <hwy/foreach_target.h>
#include "runtime/cpu/vector_lanes.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace mindspore::runtime::HWY_NAMESPACE {
namespace {

/// Calls `visit(first, end, column, count)` for a few rows at a time, whose sums stay in registers.
template <typename Visit>
HWY_INLINE void ForEachBlock(int64_t rows, int64_t columns, Visit visit) {
  constexpr int64_t kRows = 16;
  for (int64_t first = 0; first < rows; first += kRows) {
    const int64_t end = std::min(first + kRows, rows);
    int64_t column = 0;
    for (; column + WideWidth() <= columns; column += WideWidth()) visit(first, end, column, WideWidth());
    if (column < columns) visit(first, end, column, columns - column);
  }
}

void AddUpColumns(const float *x, int64_t rows, int64_t columns, double *totals) {
  ForEachBlock(rows, columns, [=](int64_t first, int64_t end, int64_t column, int64_t count) PRIMIR_INLINE_LAMBDA {
    Wide sum = hn::Zero(kWide);
    for (int64_t row = first; row < end; ++row) sum = hn::Add(sum, LoadWide(x + row * columns + column, count));
    AddTo(totals + column, sum, count);
  });
}

void AddUpMoments(Centred a, Centred b, int64_t rows, int64_t columns, double *totals) {
  ForEachBlock(rows, columns, [=](int64_t first, int64_t end, int64_t column, int64_t count) PRIMIR_INLINE_LAMBDA {
    const Wide a_centre = LoadWide(a.centres + column, count), b_centre = LoadWide(b.centres + column, count);
    Wide sum = hn::Zero(kWide), products = sum;
    for (int64_t at = first * columns + column; at < end * columns; at += columns) {
      const Wide distance = hn::Sub(LoadWide(a.data + at, count), a_centre);
      sum = hn::Add(sum, distance);
      products = hn::MulAdd(distance, hn::Sub(LoadWide(b.data + at, count), b_centre), products);
    }
    AddTo(totals + column, sum, count);
    AddTo(totals + columns + column, products, count);
  });
}

HWY_INLINE V Distance(Centred x, int64_t row_start, int64_t column, int64_t count) {
  return hn::Sub(LoadSome(x.data + row_start + column, 1, count), LoadSome(x.centres + column, 1, count));
}

void ScaleColumns(Centred x, const float *scales, const float *shifts, int64_t rows, int64_t columns, float *y) {
  for (int64_t start = 0; start < rows * columns; start += columns) {
    for (int64_t i = 0; i < columns; i += Width()) {
      const int64_t count = std::min(Width(), columns - i);
      StoreSome(
        hn::MulAdd(Distance(x, start, i, count), LoadSome(scales + i, 1, count), LoadSome(shifts + i, 1, count)),
        y + start + i, 1, count);
    }
  }
}

void ScaleResiduals(Centred a, Centred b, const float *slopes, const float *scales, int64_t rows, int64_t columns,
                    float *y) {
  for (int64_t start = 0; start < rows * columns; start += columns) {
    for (int64_t i = 0; i < columns; i += Width()) {
      const int64_t count = std::min(Width(), columns - i);
      const V residual =
        hn::NegMulAdd(Distance(b, start, i, count), LoadSome(slopes + i, 1, count), Distance(a, start, i, count));
      StoreSome(hn::Mul(residual, LoadSome(scales + i, 1, count)), y + start + i, 1, count);
    }
  }
}

}  // namespace

void FillVectorColumns(VectorColumns *functions) {
  *functions = {AddUpColumns, AddUpMoments, ScaleColumns, ScaleResiduals};
}

}  // namespace mindspore::runtime::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mindspore::runtime {

HWY_EXPORT(FillVectorColumns);

const VectorColumns &BestVectorColumns() {
  static const VectorColumns kFunctions = [] {
    VectorColumns functions{};
    HWY_DYNAMIC_DISPATCH(FillVectorColumns)(&functions);
    return functions;
  }();
  return kFunctions;
}

}  // namespace mindspore::runtime
#endif
