// Recurrent layers with their usual activations. The inputs of all steps are multiplied at once, before the loop.

#include "runtime/cpu/recurrent.h"

#include "runtime/cpu/families.h"
#include "runtime/cpu/product_target.h"
#include "runtime/cpu/vector_rows.h"
#include "utils/text.h"

namespace mindspore::runtime {
namespace {

using kernels::Array;
using kernels::Call;

using fused::Recurrence;

/// The columns of each of a layer's products. The candidate of a GRU waits for its reset gate, and so has its own.
std::vector<GateColumns> ColumnsOf(int64_t gates, int64_t hidden) {
  if (gates == 3) return {{0, 3 * hidden}, {0, 2 * hidden}, {2 * hidden, hidden}};
  return {{0, gates * hidden}, {0, gates * hidden}};
}

/// An element-wise op on contiguous floats.
class GateOp {
 public:
  explicit GateOp(std::string_view op) : function_(BestVectorRows().Elementwise(op)) {}

  void operator()(int64_t length, float *result, float *x, float *y = nullptr) const {
    function_(
      {{reinterpret_cast<std::byte *>(result), reinterpret_cast<std::byte *>(x), reinterpret_cast<std::byte *>(y)},
       {1, 1, 1},
       length},
      {});
  }

 private:
  kernels::RowFunction function_;
};

class RecurrentRunner final : public kernels::Kernel {
 public:
  /// The values are the numbers of gates.
  enum class Cell : uint8_t { kSimple = 1, kGru = 3, kLstm = 4 };

  /// Without `weights` they are operands.
  RecurrentRunner(Call call, const ops::BoundOp &op, std::shared_ptr<RecurrentWeights> weights)
      : Kernel(std::move(call)),
        cell_(static_cast<Cell>(Recurrence::GatesOf(op.def().name))),
        batch_first_(op.HasAttr("layout") && op.Attr<bool>("layout")),
        linear_first_(op.HasAttr("linear_before_reset") && op.Attr<bool>("linear_before_reset")),
        reverses_(op.StringAttr("direction") == "reverse"),
        weights_(std::move(weights)) {
    if (weights_ == nullptr) return;
    for (const auto &packed : weights_->floats) packed->Update(this->call().splitter());
    for (const auto &matrices : weights_->integers) {
      for (const auto &packed : matrices) packed->Update(this->call().splitter());
    }
  }

 private:
  /// The arrays of one run, seen as if the batch did not come first.
  struct Layer {
    Array y;
    int64_t steps = y.shape()[0];
    int64_t directions = y.shape()[1];
    int64_t batch = y.shape()[2];
    int64_t hidden = y.shape()[3];
    /// `[directions, steps, batch, gates*hidden]`. They start as the products with the inputs.
    float *gates = nullptr;
    /// `[directions, batch, hidden]`. A GRU uses the cell's for a temporary.
    std::array<Array, 2> states = {Array(), Array()};
    const float *bias = nullptr;
    const int32_t *lengths = nullptr;
    /// In the order of `ColumnsOf`.
    std::vector<std::unique_ptr<GateProduct>> products;
  };

  Array Swapped(const Array &array) const { return batch_first_ ? array.Transposed(kernels::Extents{1, 0, 2}) : array; }

  void Run() const override {
    const Call &c = call();
    if (weights_ == nullptr && (c.outputs.empty() || c.In(Recurrence::kW).size() == 0 || !c.Out().is_contiguous()))
      return PortableKernel(c)->execute();
    Layer layer{batch_first_ ? c.Out().Transposed(kernels::Extents{1, 2, 0, 3}) : c.Out()};
    layer.bias = FloatsOf(c, Recurrence::kBias);
    if (c.Has(Recurrence::kLengths)) layer.lengths = InOrder(c, c.In(Recurrence::kLengths)).data<int32_t>();
    for (const int64_t length : std::span(layer.lengths, c.Has(Recurrence::kLengths) ? layer.batch : 0)) {
      if (length < 0 || length > layer.steps)
        throw ValueError(fmt::format("a length of {} does not fit {}", length, Counted(layer.steps, "step")));
    }
    for (size_t i = 0; i < layer.states.size(); ++i) {
      layer.states[i] = c.environment->Scratch(kNumberTypeFloat32, kernels::IntSpan(layer.y.shape()).subspan(1));
      if (c.Has(Recurrence::kInitialH + i)) {
        Copy(Swapped(c.In(Recurrence::kInitialH + i)), layer.states[i]);
      } else {
        std::fill_n(layer.states[i].data<float>(), layer.states[i].size(), 0);
      }
    }
    if (layer.y.size() != 0) {
      AddProducts(layer);
      MultiplyInputs(layer);
      SweepAll(layer);
    }
    for (size_t i = 1; i < c.outputs.size(); ++i) Copy(layer.states.at(i - 1), Swapped(c.Out(i)));
  }

  void AddProducts(Layer &layer) const {
    const Call &c = call();
    for (size_t i = 0; const GateColumns columns : ColumnsOf(static_cast<int64_t>(cell_), layer.hidden)) {
      if (weights_ == nullptr) {
        layer.products.push_back(FloatGates(c, c.In(i == 0 ? Recurrence::kW : Recurrence::kR), columns));
      } else if (weights_->floats.empty()) {
        // Each sample's state has a range of its own, so that neither the batch nor the threads change its result.
        layer.products.push_back(
          IntegerGates(c, weights_->integers.at(i), i == 0 ? Recurrence::kWScale : Recurrence::kRScale, i == 0));
      } else {
        weights_->floats[i]->Update(c.splitter());
        layer.products.push_back(FloatGates(weights_->floats[i]->panels(),
                                            i == 0 ? c.In(Recurrence::kX).shape()[2] : layer.hidden, columns.count));
      }
      ++i;
    }
  }

  void MultiplyInputs(Layer &layer) const {
    const Call &c = call();
    const int64_t width = static_cast<int64_t>(cell_) * layer.hidden;
    const int64_t rows = layer.steps * layer.batch;
    layer.gates = c.Scratch<float>(layer.directions * rows * width).data();
    const float *x = InOrder(c, Swapped(c.In(Recurrence::kX))).data<float>();
    const std::span<float> both = c.Scratch<float>(width);
    for (int64_t direction = 0; direction < layer.directions; ++direction) {
      if (layer.bias != nullptr) {
        const float *bias = layer.bias + direction * 2 * width;
        std::copy_n(bias, width, both.begin());
        for (int64_t i = 0; i < (linear_first_ ? 2 * layer.hidden : width); ++i) both[i] += bias[width + i];
      }
      layer.products[0]->Multiply(c.splitter(), direction,
                                  {x,
                                   rows,
                                   layer.gates + direction * rows * width,
                                   width,
                                   {.bias = layer.bias != nullptr ? both.data() : nullptr}});
    }
  }

  /// Threads take whole directions or parts of the batch if there are enough, and otherwise share each step.
  void SweepAll(const Layer &layer) const {
    const int64_t parts =
      std::clamp<int64_t>(layer.batch / BestPanelFunctions().tile_rows, 1, CeilDiv(ThreadLimit(), layer.directions));
    const bool shares_steps = layer.directions * parts < ThreadLimit();
    const kernels::Splitter splitter = call().splitter();
    const int64_t cost = layer.steps * layer.hidden * layer.hidden;
    kernels::ParallelFor(shares_steps ? nullptr : splitter, layer.directions * parts, cost,
                         [&](int64_t begin, int64_t end) {
                           for (int64_t task = begin; task < end; ++task) {
                             const int64_t part = task % parts;
                             Sweep(layer, shares_steps ? splitter : nullptr, task / parts, part * layer.batch / parts,
                                   (part + 1) * layer.batch / parts);
                           }
                         });
  }

  void Sweep(const Layer &layer, kernels::Splitter splitter, int64_t direction, int64_t first, int64_t end) const {
    const int64_t hidden = layer.hidden;
    const int64_t width = static_cast<int64_t>(cell_) * hidden;
    float *states = layer.states[0].data<float>() + (direction * layer.batch + first) * hidden;
    float *cells = layer.states[1].data<float>() + (direction * layer.batch + first) * hidden;
    const kernels::Extents &strides = layer.y.strides();
    for (int64_t i = 0; i < layer.steps; ++i) {
      const int64_t step = direction == 1 || reverses_ ? layer.steps - 1 - i : i;
      float *gates = layer.gates + ((direction * layer.steps + step) * layer.batch + first) * width;
      layer.products[1]->Multiply(splitter, direction, {states, end - first, gates, width, {.residual = gates}});
      if (cell_ == Cell::kGru) AddCandidates(layer, splitter, direction, end - first, states, cells, gates);
      for (int64_t row = 0; row < end - first; ++row) {
        float *y = layer.y.data<float>() + step * strides[0] + direction * strides[1] + (first + row) * strides[2];
        if (layer.lengths != nullptr && step >= layer.lengths[first + row]) {
          std::fill_n(y, hidden, 0);
          continue;
        }
        Advance(hidden, gates + row * width, states + row * hidden, cells + row * hidden);
        std::copy_n(states + row * hidden, hidden, y);
      }
    }
  }

  /// Opens the first two gates of a GRU, and adds to the third what passes through the second.
  void AddCandidates(const Layer &layer, kernels::Splitter splitter, int64_t direction, int64_t rows, float *states,
                     float *room, float *gates) const {
    const int64_t hidden = layer.hidden;
    const float *bias = layer.bias != nullptr ? layer.bias + (direction * 6 + 5) * hidden : nullptr;
    if (linear_first_) layer.products[2]->Multiply(splitter, direction, {states, rows, room, hidden, {.bias = bias}});
    for (int64_t row = 0; row < rows; ++row) {
      float *gate = gates + row * 3 * hidden;
      float *passed = room + row * hidden;
      sigmoid_(2 * hidden, gate, gate);
      multiply_(hidden, passed, gate + hidden, linear_first_ ? passed : states + row * hidden);
      if (linear_first_) add_(hidden, gate + 2 * hidden, gate + 2 * hidden, passed);
    }
    if (!linear_first_)
      layer.products[2]->Multiply(splitter, direction,
                                  {room, rows, gates + 2 * hidden, 3 * hidden, {.residual = gates + 2 * hidden}});
  }

  void Advance(int64_t hidden, float *gates, float *state, float *cell) const {
    if (cell_ == Cell::kSimple) return tanh_(hidden, state, gates);
    float *candidate = gates + (static_cast<int64_t>(cell_) - 1) * hidden;
    tanh_(hidden, candidate, candidate);
    if (cell_ == Cell::kGru) {
      // (1 - z)*candidate + z*state
      multiply_(hidden, state, gates, state);
      multiply_(hidden, gates, gates, candidate);
      subtract_(hidden, candidate, candidate, gates);
      return add_(hidden, state, candidate, state);
    }
    // The gates are those of the input, the output and forgetting.
    sigmoid_(3 * hidden, gates, gates);
    multiply_(hidden, cell, gates + 2 * hidden, cell);
    multiply_(hidden, candidate, gates, candidate);
    add_(hidden, cell, cell, candidate);
    tanh_(hidden, state, cell);
    multiply_(hidden, state, gates + hidden, state);
  }

  Cell cell_;
  bool batch_first_;
  bool linear_first_;
  bool reverses_;
  std::shared_ptr<RecurrentWeights> weights_;
  GateOp sigmoid_{"Sigmoid"};
  GateOp tanh_{"Tanh"};
  GateOp add_{"Add"};
  GateOp subtract_{"Sub"};
  GateOp multiply_{"Mul"};
};

}  // namespace

RecurrentWeights::RecurrentWeights(const Recurrence &recurrence) {
  const ShapeVector &shape = recurrence.weights[1]->shape();
  if (recurrence.weights[0]->data_type() == kNumberTypeFloat32) {
    for (const GateColumns columns : ColumnsOf(Recurrence::GatesOf(recurrence.op->def().name), shape[2])) {
      floats.push_back(std::make_unique<PackedGates>(recurrence.weights[floats.empty() ? 0 : 1], columns));
    }
    return;
  }
  for (size_t i = 0; i < integers.size(); ++i) {
    for (int64_t direction = 0; direction < shape[0]; ++direction)
      integers[i].push_back(std::make_shared<PackedIntegers>(recurrence.weights[i], false, direction));
  }
}

kernels::KernelDef RecurrentKernel(std::shared_ptr<RecurrentWeights> weights, std::shared_ptr<const ops::BoundOp> op) {
  return {.make = [weights = std::move(weights), op = std::move(op)](Call call) {
    return std::make_unique<RecurrentRunner>(std::move(call), *op, weights);
  }};
}

std::vector<kernels::KernelDef> RecurrentKernels() {
  const auto make = [](const Call &call) -> std::unique_ptr<kernels::Kernel> {
    if (call.Has(Recurrence::kPeepholes) || !Recurrence::IsUsual(call.op())) return PortableKernel(call);
    return std::make_unique<RecurrentRunner>(call, call.op(), nullptr);
  };
  return {{.op = "onnx.RNN", .make = make}, {.op = "onnx.GRU", .make = make}, {.op = "onnx.LSTM", .make = make}};
}

}  // namespace mindspore::runtime
