#include <cstring>

#include "kernels/copy.h"
#include "kernels/loop_nest.h"
#include "kernels/portable/families.h"
#include "kernels/portable/totals.h"
#include "kernels/scalar_types.h"

namespace mindspore::kernels {
namespace {

/// Operand `i` as contiguous elements of `T`.
template <typename T>
std::span<T> Converted(const Call &call, size_t i) {
  const Array converted = call.environment->Scratch(kDTypeOf<T>, call.In(i).shape());
  Copy(call.In(i), converted);
  return {converted.data<T>(), static_cast<size_t>(converted.size())};
}

[[noreturn]] void ThrowOutOfRange(int64_t index, size_t axis, int64_t size) {
  throw ValueError(fmt::format("the index {} is out of range for axis {} of size {}", index, axis, size));
}

inline int64_t InRange(int64_t index, int64_t size, size_t axis) {
  if (index < -size || index >= size) ThrowOutOfRange(index, axis, size);
  return index < 0 ? index + size : index;
}

/// Runs of `length` elements of operand 0, by where they start. Gathers read them in turn, and scatters write them.
struct Selection {
  std::span<int64_t> starts;
  int64_t length;
};

Selection SelectElements(const Call &call) {
  const Array &data = call.In(0);
  const size_t axis = AxisIndex(call.Attr<int64_t>("axis"), data.rank());
  const std::span<int64_t> starts = Converted<int64_t>(call, 1);
  Extents index(data.rank(), 0);
  for (int64_t &start : starts) {
    start = InRange(start, data.shape()[axis], axis) * data.strides()[axis];
    for (size_t k = 0; k < index.size(); ++k) start += k != axis ? index[k] * data.strides()[k] : 0;
    Advance(index, call.In(1).shape());
  }
  return {starts, 1};
}

/// Calls `move(element, other)` with the element of `data` that each index picks, and the one of `other` in the index's
/// place. For any strides.
template <typename Move>
void ForEachPicked(const Call &call, const Array &data, const Array &other, Splitter splitter, Move move) {
  const Array &indices = call.In(1);
  const size_t axis = AxisIndex(call.Attr<int64_t>("axis"), data.rank());
  Extents strides = data.strides();
  const int64_t stride = std::exchange(strides[axis], 0);
  const Array lanes = Array::View(data.dtype(), data.bytes(), indices.shape(), strides);
  VisitAmong<int32_t, int64_t>(indices.dtype(), [&]<typename Index> {
    ForEachRow({&indices, &lanes, &other}, splitter, [&, size = data.shape()[axis]](const Row &given) {
      const Row row = given;
      for (int64_t i = 0; i < row.length; ++i) {
        const int64_t index = InRange(row.at<Index>(0, i), size, axis);
        move(row.data<uint32_t>(1)[i * row.step[1] + index * stride], row.at<uint32_t>(2, i));
      }
    });
  });
}

void GatherWords(const Call &call) {
  ForEachPicked(call, call.In(0), call.Out(), call.splitter(),
                [](uint32_t element, uint32_t &result) { result = element; });
}

void ScatterWords(const Call &call) {
  Copy(call.In(0), call.Out(), call.splitter());
  ForEachPicked(call, call.Out(), call.In(2), nullptr, [](uint32_t &element, uint32_t update) { element = update; });
}

Selection SelectSlices(const Call &call) {
  const Array &data = call.In(0);
  const IntSpan shape = call.In(1).shape();
  const size_t batch_dims = call.op().HasAttr("batch_dims") ? call.Attr<int64_t>("batch_dims") : 0;
  const size_t depth = shape.back();
  const int64_t rows_per_batch = SizeOf(shape.subspan(batch_dims, shape.size() - 1 - batch_dims));
  const int64_t batch_size = SizeOf(IntSpan(data.shape()).subspan(batch_dims));
  const std::span<int64_t> starts = call.Scratch<int64_t>(SizeOf(shape.first(shape.size() - 1)));
  const int64_t *index = Converted<int64_t>(call, 1).data();
  for (int64_t row = 0; int64_t &start : starts) {
    start = row++ / rows_per_batch * batch_size;
    for (size_t axis = batch_dims; axis < batch_dims + depth; ++axis)
      start += InRange(*index++, data.shape()[axis], axis) * data.strides()[axis];
  }
  return {starts, SizeOf(IntSpan(data.shape()).subspan(batch_dims + depth))};
}

template <Selection (*kSelect)(const Call &)>
void GatherSelected(const Call &call) {
  const Selection selection = kSelect(call);
  const int64_t item = call.In(0).item_size();
  for (std::byte *out = call.Out().bytes(); const int64_t start : selection.starts) {
    out = std::copy_n(call.In(0).bytes() + start * item, selection.length * item, out);
  }
}

/// Calls `visit(position, update)` for each element of the updates.
template <typename T, typename Visit>
void ForEachUpdate(const Call &call, const Selection &selection, Visit visit) {
  for (const T *update = call.In(2).data<T>(); const int64_t start : selection.starts) {
    for (int64_t i = start; i < start + selection.length; ++i) visit(i, *update++);
  }
}

template <typename T>
void Average(const Call &call, const Selection &selection) {
  T *out = call.Out().data<T>();
  const std::span<TotalOf<T>> totals = call.Scratch<TotalOf<T>>(call.Out().size());
  const std::span<int64_t> counts = call.Scratch<int64_t>(call.Out().size());
  std::ranges::uninitialized_fill(totals, TotalOf<T>());
  std::ranges::fill(counts, 1);
  ForEachUpdate<T>(call, selection, [&](int64_t i, T update) {
    totals[i].Add(update);
    ++counts[i];
  });
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] == 1) continue;
    totals[i].Add(out[i]);
    if constexpr (std::integral<T>) {
      out[i] = static_cast<T>(totals[i].FlooredMean(counts[i]));
    } else {
      out[i] = static_cast<T>(totals[i].Mean(counts[i]));
    }
  }
}

template <typename T>
void Combine(const Call &call, const Selection &selection, std::string_view reduction) {
  if (reduction == "mean") return Average<T>(call, selection);
  T (*combine)(T, T) = reduction == "mul"   ? Times<T>
                       : reduction == "max" ? Larger<T>
                       : reduction == "min" ? Smaller<T>
                                            : Plus<T>;
  T *out = call.Out().data<T>();
  ForEachUpdate<T>(call, selection, [&](int64_t i, T update) { out[i] = combine(out[i], update); });
}

template <Selection (*kSelect)(const Call &)>
void ScatterSelected(const Call &call) {
  const Selection selection = kSelect(call);
  Copy(call.In(0), call.Out(), call.splitter());
  if (const std::string_view reduction = call.op().StringAttr("reduction"); reduction != "none") {
    return VisitNumber<bool>(call.In(0).dtype(), [&]<typename T> { Combine<T>(call, selection, reduction); });
  }
  const int64_t item = call.In(0).item_size();
  for (const std::byte *update = call.In(2).bytes(); const int64_t start : selection.starts) {
    std::copy_n(update, selection.length * item, call.Out().bytes() + start * item);
    update += selection.length * item;
  }
}

/// Copies the slices at `positions` along `axis` of a contiguous array.
void Take(const Call &call, const Array &data, size_t axis, IntSpan positions) {
  const Lanes lanes(data.shape(), axis);
  const int64_t run = lanes.inner * data.item_size();
  const int64_t count = std::ssize(positions);
  ParallelFor(call.splitter(), lanes.outer * count, lanes.inner, [&](int64_t begin, int64_t end) {
    const auto take = [&](auto bytes) {
      std::byte *to = call.Out().bytes() + begin * bytes;
      for (int64_t i = begin; i < end;) {
        const std::byte *from = data.bytes() + i / count * lanes.length * bytes;
        const IntSpan some = positions.subspan(i % count, std::min(count - i % count, end - i));
        for (const int64_t position : some) std::memcpy(std::exchange(to, to + bytes), from + position * bytes, bytes);
        i += std::ssize(some);
      }
    };
    // A copy of a known size is one instruction.
    if (begin == end) return;
    run == 4   ? take(std::integral_constant<int64_t, 4>())
    : run == 8 ? take(std::integral_constant<int64_t, 8>())
               : take(run);
  });
}

struct Positions {
  size_t axis;
  IntSpan along_axis;
};

Positions SelectPositions(const Call &call) {
  const size_t axis = AxisIndex(call.Ints(2)[0], call.In(0).rank());
  const std::span<int64_t> positions = Converted<int64_t>(call, 1);
  for (const int64_t size = call.In(0).shape()[axis]; int64_t &position : positions)
    position = InRange(position, size, axis);
  return {axis, positions};
}

void Gather(const Call &call) {
  const Array &data = call.In(0);
  const auto [axis, positions] = SelectPositions(call);
  if (data.is_contiguous() && call.Out().is_contiguous()) return Take(call, data, axis, positions);

  // Slice by slice, since making a transposed table contiguous would copy all of it.
  Extents shape = data.shape();
  shape[axis] = std::ssize(positions);
  const Array taken =
    call.Out().is_contiguous() ? call.Out().Reshaped(shape) : call.environment->Scratch(data.dtype(), shape);
  for (int64_t i = 0; i < shape[axis]; ++i)
    Copy(data.Sliced(axis, positions[i], 1), taken.Sliced(axis, i, 1), call.splitter());
  if (!call.Out().is_contiguous()) Copy(taken.Reshaped(call.Out().shape()), call.Out());
}

void NonZeroSizes(const Call &call, Extents &shape) {
  shape = {std::ssize(call.In(0).shape()), std::ranges::count(Converted<bool>(call, 0), true)};
}

void NonZero(const Call &call) {
  const int64_t count = call.Out().shape()[1];
  int64_t *column = call.Out().data<int64_t>();
  Extents index(call.In(0).rank(), 0);
  for (const bool is_set : Converted<bool>(call, 0)) {
    for (size_t axis = 0; is_set && axis < index.size(); ++axis) column[axis * count] = index[axis];
    column += static_cast<int>(is_set);
    Advance(index, call.In(0).shape());
  }
}

struct Compression {
  Array data;
  size_t axis;
  IntSpan positions;
};

Compression Compressed(const Call &call) {
  const bool flat = !call.op().HasAttr("axis");
  const Array data = flat ? call.In(0).Reshaped(Extents{call.In(0).size()}) : call.In(0);
  const size_t axis = flat ? 0 : AxisIndex(call.Attr<int64_t>("axis"), data.rank());
  const std::span<int64_t> positions = call.Scratch<int64_t>(call.In(1).size());
  size_t count = 0;
  for (int64_t i = 0; i < std::min(call.In(1).size(), data.shape()[axis]); ++i) {
    if (call.In(1).data<uint8_t>()[i] != 0) positions[count++] = i;
  }
  return {data, axis, positions.first(count)};
}

void CompressSizes(const Call &call, Extents &shape) {
  const Compression compression = Compressed(call);
  shape[compression.axis] = std::ssize(compression.positions);
}

void Compress(const Call &call) {
  const Compression compression = Compressed(call);
  Take(call, compression.data, compression.axis, compression.positions);
}

/// A kernel made of a function does not run for an empty result, but its indices must be in range even then.
template <auto kSelect>
KernelDef::Factory AlwaysChecked(KernelDef::Factory make) {
  class Checked final : public Kernel {
   public:
    Checked(Call call, const KernelDef::Factory &factory) : Kernel(std::move(call)), inner_(factory(this->call())) {}

   private:
    void Run() const override {
      if (call().Out().size() != 0) return inner_->execute();
      if (call().In(1).size() != 0) kSelect(call());
    }

    std::unique_ptr<Kernel> inner_;
  };
  return [make = std::move(make)](Call call) { return std::make_unique<Checked>(std::move(call), make); };
}

template <auto kSelect>
KernelDef GatherKernel(const std::string &op) {
  return {.op = op, .dtypes = TypeSet::All(), .make = AlwaysChecked<kSelect>(DenseKernel(GatherSelected<kSelect>))};
}

template <auto kSelect>
KernelDef ScatterKernel(const std::string &op) {
  const auto make = [](Call call) {
    if (call.In(0).dtype() == kNumberTypeBool && call.op().StringAttr("reduction") == "mean") {
      throw TypeError("there is no kernel for the mean of bool");
    }
    return AlwaysChecked<kSelect>(DenseKernel(ScatterSelected<kSelect>))(std::move(call));
  };
  return {.op = op, .dtypes = TypeSet::All(), .make = make};
}

/// These are moved where they lie, without a list of places.
constexpr TypeSet kWords = {kNumberTypeFloat32, kNumberTypeInt32};

KernelDef ScatterElementsKernel(const std::string &op) {
  KernelDef kernel = ScatterKernel<SelectElements>(op);
  kernel.make = [general = kernel.make](Call call) {
    const bool moves_words = kWords.contains(call.In(0).dtype()) && call.op().StringAttr("reduction") == "none";
    return (moves_words ? AlwaysChecked<SelectElements>(StridedKernel(ScatterWords)) : general)(std::move(call));
  };
  return kernel;
}

}  // namespace

KernelDefs IndexKernels() {
  const TypeSet all = TypeSet::All();
  return {
    IF_KEPT(Portable, "Gather", all, AlwaysChecked<SelectPositions>(StridedKernel(Gather))),
    IF_KEPT(GatherKernel<SelectElements>, "onnx.GatherElements"),
    IF_KEPT(Portable, "onnx.GatherElements", kWords, AlwaysChecked<SelectElements>(StridedKernel(GatherWords))),
    IF_KEPT(GatherKernel<SelectSlices>, "onnx.GatherND"),
    IF_KEPT(ScatterElementsKernel, "onnx.ScatterElements"),
    IF_KEPT(ScatterKernel<SelectSlices>, "onnx.ScatterND"),
    IF_KEPT(Portable, "onnx.NonZero", kNativeTypes | kHalfTypes, DenseKernel(NonZero, NonZeroSizes)),
    IF_KEPT(Portable, "onnx.Compress", all, DenseKernel(Compress, CompressSizes)),
  };
}

}  // namespace mindspore::kernels
