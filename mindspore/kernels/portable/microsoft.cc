// The kernels of those of ONNX Runtime's ops that other ops cannot express, or only with many copies.

#include <bit>
#include <cstring>

#include "kernels/composite.h"
#include "kernels/copy.h"
#include "kernels/eager.h"
#include "kernels/portable/families.h"
#include "kernels/scalar_types.h"
#include "kernels/strings.h"

namespace mindspore::kernels {
namespace {

void AppendToCache(const Call &call) {
  const int64_t capacity = call.In(0).shape()[2];
  const int64_t added = call.In(1).shape()[2];
  const int64_t length = call.Out().shape()[2];
  const Extents starts = call.Ints(2);
  for (int64_t sample = 0; sample < std::ssize(starts); ++sample) {
    const int64_t start = starts[sample];
    if (start < 0 || start > std::min(capacity, length - added)) {
      throw ValueError(fmt::format("the length of sequence {} does not fit a past of {}, {} new tokens and the total",
                                   sample, capacity, added));
    }
    const auto rows = [&](const Array &array, int64_t first, int64_t count) {
      return array.Sliced(0, sample, 1).Sliced(2, first, count);
    };
    if (start > 0) Copy(rows(call.In(0), 0, start), rows(call.Out(), 0, start), call.splitter());
    if (added > 0) Copy(rows(call.In(1), 0, added), rows(call.Out(), start, added), call.splitter());
    if (const int64_t end = start + added; end < length) Fill(rows(call.Out(), end, length - end), 0, call.splitter());
  }
}

/// Reads and decodes only the slices that are asked for.
class BlockGatherer {
 public:
  explicit BlockGatherer(const Call &call)
      : call_(call),
        axis_(AxisIndex(call.Attr<int64_t>("gather_axis"), call.In(kData).rank())),
        quantized_(AxisIndex(call.Attr<int64_t>("quantize_axis"), call.In(kData).rank())),
        bits_(call.In(kData).dtype() == kNumberTypeUInt8 ? call.Attr<int64_t>("bits") : 8),
        table_(call.In(kData).shape()) {
    const size_t last = table_.size() - 1;
    if (bits_ < 8 && (axis_ == last || (call.Has(kZeroPoints) && quantized_ != last))) {
      throw ValueError("packed codes cannot be gathered along the last axis, nor have zero points for another");
    }
    table_.back() *= 8 / bits_;
    const auto stated = call.Attr<int64_t>("block_size");
    block_ = stated > 0 ? stated : std::max<int64_t>(table_[quantized_], 1);
  }

  void Run() const {
    const Extents indices = call_.Ints(kIndices);
    Extents shape = table_;
    shape[axis_] = std::ssize(indices);
    const Array result = Floats(shape);
    shape[axis_] = 1;
    const Array codes = Floats(shape);
    const Lanes lanes(shape, quantized_);
    const int64_t blocks = shape[quantized_] = lanes.length / block_ + (lanes.length % block_ != 0 ? 1 : 0);
    const Array scales = Floats(shape);
    const Array zero_points = Floats(shape);
    const std::span<uint8_t> bytes = call_.Scratch<uint8_t>(codes.size());
    Fill(zero_points, call_.In(kData).dtype() == kNumberTypeUInt8 ? 1 << (bits_ - 1) : 0);
    for (int64_t i = 0; i < std::ssize(indices); ++i) {
      const int64_t index = indices[i] < 0 ? indices[i] + table_[axis_] : indices[i];
      if (index < 0 || index >= table_[axis_]) {
        Fill(result.Sliced(axis_, i, 1), 0);
        continue;
      }
      const int64_t parameter = axis_ == quantized_ ? index / block_ : index;
      Decode(call_.In(kData).Sliced(axis_, index, 1), codes, bytes);
      Copy(call_.In(kScales).Sliced(axis_, call_.In(kScales).shape()[axis_] == 1 ? 0 : parameter, 1), scales);
      if (call_.Has(kZeroPoints)) Decode(call_.In(kZeroPoints).Sliced(axis_, parameter, 1), zero_points, bytes);
      for (int64_t row = 0; row < lanes.outer * lanes.length; ++row) {
        float *values = codes.data<float>() + row * lanes.inner;
        const int64_t first = (row / lanes.length * blocks + row % lanes.length / block_) * lanes.inner;
        for (int64_t j = 0; j < lanes.inner; ++j) {
          values[j] = (values[j] - zero_points.data<float>()[first + j]) * scales.data<float>()[first + j];
        }
      }
      Copy(codes, result.Sliced(axis_, i, 1));
    }
    Copy(result.Reshaped(call_.Out().shape()), call_.Out(), call_.splitter());
  }

 private:
  enum Input : uint8_t { kData, kIndices, kScales, kZeroPoints };

  Array Floats(const Extents &shape) const { return call_.environment->Scratch(kNumberTypeFloat32, shape); }

  /// Each row of packed codes starts a new byte. `bytes` is room for `from`.
  void Decode(const Array &from, const Array &to, std::span<uint8_t> bytes) const {
    if (bits_ == 8) return Copy(from, to);
    Array packed(kNumberTypeUInt8, from.shape());
    packed.Attach(bytes.data());
    Copy(from, packed);
    const int64_t width = to.shape().back();
    for (int64_t row = 0; row * width < to.size(); ++row) {
      for (int64_t j = 0; j < width; ++j) {
        const uint8_t byte = bytes[row * from.shape().back() + j * bits_ / 8];
        to.data<float>()[row * width + j] = static_cast<float>((byte >> (j * bits_ % 8)) & ((1 << bits_) - 1));
      }
    }
  }

  const Call &call_;
  size_t axis_;
  size_t quantized_;
  /// Of a code that is packed into bytes, and otherwise 8.
  int64_t bits_;
  Extents table_;
  int64_t block_;
};

void GatherBlockQuantized(const Call &call) { BlockGatherer(call).Run(); }

/// By Gauss-Jordan elimination with partial pivoting, on rows that have the identity next to them.
void InvertBeside(std::span<double> rows, int64_t size) {
  const auto row = [&](int64_t i) { return rows.subspan(2 * i * size, 2 * size); };
  for (int64_t k = 0; k < size; ++k) {
    int64_t best = k;
    for (int64_t i = k + 1; i < size; ++i) {
      if (std::abs(row(i)[k]) > std::abs(row(best)[k])) best = i;
    }
    const std::span<double> pivots = row(k);
    if (best != k) std::ranges::swap_ranges(pivots, row(best));
    for (const double pivot = pivots[k]; double &entry : pivots) entry /= pivot;
    for (int64_t i = 0; i < size; ++i) {
      const std::span<double> target = row(i);
      const double factor = target[k];
      for (int64_t j = k; j < 2 * size && i != k; ++j) target[j] -= factor * pivots[j];
    }
  }
}

void InvertMatrices(const Call &call) {
  const int64_t size = call.In(0).shape().back();
  const Array both = call.environment->Scratch(kNumberTypeFloat64, Extents{size, 2 * size});
  const Extents stack = {call.In(0).size() / size, size};
  for (int64_t first = 0; first < stack[0]; first += size) {
    Fill(both, 0);
    Copy(call.In(0).Reshaped(stack).Sliced(0, first, size), both.Sliced(1, 0, size));
    for (int64_t i = 0; i < size; ++i) both.data<double>()[2 * i * size + size + i] = 1;
    InvertBeside({both.data<double>(), static_cast<size_t>(both.size())}, size);
    Copy(both.Sliced(1, size, size), call.Out().Reshaped(stack).Sliced(0, first, size));
  }
}

/// The cells of the cheapest path, from the last to the first. As in Whisper, any tie goes to the step along the row.
std::vector<std::pair<int32_t, int32_t>> WarpingPath(const Call &call) {
  enum class Step : uint8_t { kDiagonal, kDown, kAlong };
  constexpr float kBarred = std::numeric_limits<float>::infinity();
  const int64_t columns = call.In(0).shape().back();
  const int64_t rows = call.In(0).size() / columns;
  const std::span<Step> steps = call.Scratch<Step>(rows * columns);
  std::vector<float> totals(columns, kBarred);
  for (int64_t i = 0; i < rows; ++i) {
    float diagonal = i == 0 ? 0 : kBarred;
    float left = kBarred;
    for (int64_t j = 0; j < columns; ++j) {
      const float above = totals[j];
      const Step step = diagonal < above && diagonal < left ? Step::kDiagonal
                        : above < diagonal && above < left  ? Step::kDown
                                                            : Step::kAlong;
      steps[i * columns + j] = i == 0 ? Step::kAlong : j == 0 ? Step::kDown : step;
      const float before = step == Step::kDiagonal ? diagonal : step == Step::kDown ? above : left;
      left = totals[j] = before + call.In(0).data<float>()[i * columns + j];
      diagonal = above;
    }
  }
  std::vector<std::pair<int32_t, int32_t>> path;
  for (int64_t i = rows - 1, j = columns - 1; j >= 0;) {
    path.emplace_back(i, j);
    const Step step = steps[i * columns + j];
    if (step != Step::kAlong) --i;
    if (step != Step::kDown) --j;
  }
  return path;
}

void WarpingSizes(const Call &call, Extents &shape) { shape[1] = std::ssize(WarpingPath(call)); }

void WarpTime(const Call &call) {
  const int64_t length = call.Out().shape()[1];
  for (int64_t at = length; const auto &[row, column] : WarpingPath(call)) {
    --at;
    call.Out().data<int32_t>()[at] = row;
    call.Out().data<int32_t>()[length + at] = column;
  }
}

/// The variant x86_32 of MurmurHash3.
uint32_t Murmur3(std::string_view bytes, uint32_t hash) {
  for (size_t at = 0; at < bytes.size(); at += 4) {
    const size_t count = std::min<size_t>(4, bytes.size() - at);
    uint32_t word = 0;
    std::memcpy(&word, bytes.data() + at, count);
    hash ^= std::rotl(word * 0xCC9E2D51U, 15) * 0x1B873593U;
    if (count == 4) hash = std::rotl(hash, 13) * 5 + 0xE6546B64U;
  }
  hash ^= static_cast<uint32_t>(bytes.size());
  hash = (hash ^ (hash >> 16)) * 0x85EBCA6BU;
  hash = (hash ^ (hash >> 13)) * 0xC2B2AE35U;
  return hash ^ (hash >> 16);
}

void HashElements(const Call &call) {
  const Array &x = call.In(0);
  const auto seed = static_cast<uint32_t>(call.Attr<int64_t>("seed"));
  for (int64_t i = 0; i < x.size(); ++i) {
    const std::string_view bytes = x.dtype() == kObjectTypeString
                                     ? TextOf(StringsIn(x)[i])
                                     : std::string_view(x.data<char>() + i * x.item_size(), x.item_size());
    call.Out().data<uint32_t>()[i] = Murmur3(bytes, seed);
  }
}

// These two only tell the size that the rule cannot. The expansion does the rest.

void DistinctSizes(const Call &call, Extents &shape) { shape = Evaluate("onnx.Unique", {call.In(0)})[0].shape(); }

void EarlyRangeSizes(const Call &call, Extents &shape) {
  const Array one = call.environment->Scratch(call.In(0).dtype(), Extents());
  Fill(one, 1);
  shape = Evaluate("onnx.Range", {call.In(0), call.In(1), call.Has(2) ? call.In(2) : one})[0].shape();
}

}  // namespace

KernelDefs MicrosoftKernels() {
  const TypeSet all = TypeSet::All();
  return {
    IF_KEPT(Portable, "microsoft.AppendToCache", all, StridedKernel(AppendToCache)),
    IF_KEPT(Portable, "microsoft.GatherBlockQuantized", all, StridedKernel(GatherBlockQuantized)),
    IF_KEPT(Portable, "microsoft.Inverse", kWideFloatTypes, DenseKernel(InvertMatrices)),
    IF_KEPT(Portable, "microsoft.DynamicTimeWarping", all, DenseKernel(WarpTime, WarpingSizes)),
    IF_KEPT(Portable, "microsoft.MurmurHash3", all, DenseKernel(HashElements)),
    IF_KEPT(Portable, "microsoft.Unique", all, DenseKernel(EvaluateExpansion, DistinctSizes)),
    IF_KEPT(Portable, "microsoft.Range", kWideFloatTypes, DenseKernel(EvaluateExpansion, EarlyRangeSizes)),
  };
}

}  // namespace mindspore::kernels
