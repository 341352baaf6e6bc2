#include "kernels/elementwise.h"

namespace mindspore::kernels {
namespace {

using Arrays = absl::InlinedVector<const Array *, Row::kMaxArrays>;

Arrays ArraysOf(const Call &call) {
  Arrays arrays = {&call.Out()};
  std::ranges::copy_if(call.inputs, std::back_inserter(arrays), [](const Array *input) { return input != nullptr; });
  return arrays;
}

RowParameters ParametersOf(const Call &call) {
  RowParameters parameters{};
  size_t count = 0;
  for (const ops::AttrDef &attr : call.op().def().attrs) {
    if (attr.kind == ops::AttrDef::Kind::kFloat) parameters.at(count++) = call.Attr<float>(attr.name);
  }
  return parameters;
}

class RowKernel final : public Kernel {
 public:
  RowKernel(Call call, RowFunction row)
      : Kernel(std::move(call)), row_(row), parameters_(ParametersOf(this->call())), arrays_(ArraysOf(this->call())) {}

  void prepare() override { loops_ = LoopNest(arrays_); }
  RowOp op() const { return {row_, parameters_}; }

 private:
  void Run() const override {
    loops_.Run(arrays_, call().splitter(), [this](const Row &row) { row_(row, parameters_); });
  }

  RowFunction row_;
  RowParameters parameters_;
  Arrays arrays_;
  LoopNest loops_;
};

}  // namespace

KernelDef ElementwiseKernel(std::string op, TypeSet dtypes, RowChooser choose, std::string_view device) {
  const auto make = [choose = std::move(choose)](Call call) {
    const RowFunction row = choose(call);
    return std::make_unique<RowKernel>(std::move(call), row);
  };
  return {std::move(op), std::string(device), dtypes, make, Layout::kLikeInput, true};
}

std::optional<RowOp> RowOpOf(const Kernel &kernel) {
  const auto *on_rows = dynamic_cast<const RowKernel *>(&kernel);
  return on_rows != nullptr ? std::optional(on_rows->op()) : std::nullopt;
}

absl::InlinedVector<bool, 8> ReducedAxes(const Call &call) {
  const Extents axes = call.Has(1) ? call.Ints(1) : Extents();
  absl::InlinedVector<bool, 8> reduced(call.In(0).rank(), axes.empty() && !call.Flag("skip_mode"));
  for (const int64_t axis : axes) reduced[AxisIndex(axis, reduced.size())] = true;
  return reduced;
}

int64_t Accumulate(const Call &call, const Array &output, LoopNest::RowBody combine) {
  const Array &input = call.In(0);
  const auto reduced = ReducedAxes(call);
  Extents strides(input.rank(), 0);
  int64_t count = 1;
  for (size_t axis = 0, kept = 0; axis < input.rank(); ++axis) {
    if (reduced[axis]) count *= input.shape()[axis];
    if (!reduced[axis]) strides[axis] = output.strides()[kept];
    if (!reduced[axis] || output.rank() == input.rank()) ++kept;
  }
  const Array spread = Array::View(output.dtype(), output.bytes(), input.shape(), strides);
  // Threads may share the work only along an axis that is kept.
  size_t widest = input.rank();
  for (size_t axis = 0; axis < input.rank(); ++axis) {
    if (reduced[axis] || input.shape()[axis] < 2) continue;
    if (widest == input.rank() || std::abs(input.strides()[axis]) > std::abs(input.strides()[widest])) widest = axis;
  }
  if (widest == input.rank()) {
    ForEachRow({&input, &spread}, nullptr, combine);
    return count;
  }
  ParallelFor(call.splitter(), input.shape()[widest], input.size() / input.shape()[widest],
              [&](int64_t begin, int64_t end) {
                const Array part = input.Sliced(widest, begin, end - begin);
                const Array totals = spread.Sliced(widest, begin, end - begin);
                ForEachRow({&part, &totals}, nullptr, combine);
              });
  return count;
}

}  // namespace mindspore::kernels
