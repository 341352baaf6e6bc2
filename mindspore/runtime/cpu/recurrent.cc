// Recurrent layers with their usual activations. The inputs of all steps are multiplied at once, before the loop.

#include "runtime/cpu/families.h"
#include "runtime/cpu/product_target.h"
#include "runtime/cpu/vector_rows.h"
#include "utils/text.h"

namespace mindspore::runtime {
namespace {

using kernels::Array;
using kernels::Call;

/// Some gates of a weight `[directions, gates*hidden, depth]` as panels, packed again only when it may have changed.
class GateWeights {
 public:
  void Update(const Call &call, const Array &weight, int64_t first, int64_t columns) {
    const std::tuple seen(weight.source(), weight.source() != nullptr ? weight.source()->version() : 0, weight.bytes(),
                          weight.shape(), weight.strides());
    if (weight.source() != nullptr && seen == packed_from_) return;
    depth_ = weight.shape()[2];
    columns_ = columns;
    const kernels::Extents shape = {weight.shape()[0], PanelsSize(depth_, columns)};
    if (panels_.shape() != shape) panels_ = Array::Empty(kNumberTypeFloat32, shape);
    const kernels::Extents &strides = weight.strides();
    kernels::ParallelFor(call.splitter(), shape[0], shape[1], [&](int64_t begin, int64_t end) {
      for (int64_t direction = begin; direction < end; ++direction) {
        PackPanels({weight.data<float>() + direction * strides[0] + first * strides[1], strides[2], strides[1]}, depth_,
                   columns, panels_.data<float>() + direction * shape[1]);
      }
    });
    packed_from_ = seen;
  }

  /// `result = a @ weights + finish`, for contiguous rows of `a`.
  void Multiply(kernels::Splitter splitter, int64_t direction, const float *a, int64_t rows, float *result,
                int64_t down, const Finish &finish) const {
    const PanelFunctions &functions = BestPanelFunctions();
    const int64_t width = functions.panel_width;
    kernels::ParallelFor(
      splitter, CeilDiv(columns_, width), CeilDiv(rows, 8) * depth_ * width / 2, [&](int64_t begin, int64_t end) {
        for (int64_t column = begin * width; column < end * width; column += width) {
          functions.multiply({a, depth_, rows, depth_,
                              panels_.data<float>() + direction * panels_.shape()[1] + column * depth_,
                              std::min(width, columns_ - column), result + column, down, finish.From(column, column)});
        }
      });
  }

 private:
  Array panels_;
  int64_t depth_ = 0;
  int64_t columns_ = 0;
  std::tuple<const tensor::Tensor *, uint64_t, std::byte *, kernels::Extents, kernels::Extents> packed_from_;
};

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
  enum Operand : uint8_t { kX, kW, kR, kBias, kLengths, kInitialH, kInitialC, kPeepholes };
  /// The values are the numbers of gates.
  enum class Cell : uint8_t { kSimple = 1, kGru = 3, kLstm = 4 };

  RecurrentRunner(Call call, Cell cell)
      : Kernel(std::move(call)),
        cell_(cell),
        batch_first_(this->call().Flag("layout")),
        linear_first_(this->call().Flag("linear_before_reset")),
        reverses_(this->call().op().StringAttr("direction") == "reverse") {}

  static bool Suits(const Call &call, Cell cell) {
    if (call.op().HasAttr("clip") || call.Flag("input_forget") || call.Has(kPeepholes)) return false;
    const auto names = call.op().HasAttr("activations") ? call.Attr<std::vector<std::string>>("activations")
                                                        : std::vector<std::string>();
    const size_t each = cell == Cell::kLstm ? 3 : cell == Cell::kGru ? 2 : 1;
    for (size_t i = 0; i < names.size(); ++i) {
      if (names[i] != (each > 1 && i % each == 0 ? "Sigmoid" : "Tanh")) return false;
    }
    return true;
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
  };

  Array Swapped(const Array &array) const { return batch_first_ ? array.Transposed(kernels::Extents{1, 0, 2}) : array; }

  void Run() const override {
    const Call &c = call();
    if (c.outputs.empty() || c.Out().size() == 0 || c.In(kX).size() == 0 || !c.Out().is_contiguous())
      return PortableKernel(c)->execute();
    Layer layer{batch_first_ ? c.Out().Transposed(kernels::Extents{1, 2, 0, 3}) : c.Out()};
    layer.bias = FloatsOf(c, kBias);
    if (c.Has(kLengths)) layer.lengths = InOrder(c, c.In(kLengths)).data<int32_t>();
    for (const int64_t length : std::span(layer.lengths, c.Has(kLengths) ? layer.batch : 0)) {
      if (length < 0 || length > layer.steps)
        throw ValueError(fmt::format("a length of {} does not fit {}", length, Counted(layer.steps, "step")));
    }
    for (size_t i = 0; i < layer.states.size(); ++i) {
      layer.states[i] = c.environment->Scratch(kNumberTypeFloat32, kernels::IntSpan(layer.y.shape()).subspan(1));
      if (c.Has(kInitialH + i)) {
        Copy(Swapped(c.In(kInitialH + i)), layer.states[i]);
      } else {
        std::fill_n(layer.states[i].data<float>(), layer.states[i].size(), 0);
      }
    }
    MultiplyInputs(layer);
    SweepAll(layer);
    for (size_t i = 1; i < c.outputs.size(); ++i) Copy(layer.states.at(i - 1), Swapped(c.Out(i)));
  }

  void MultiplyInputs(Layer &layer) const {
    const Call &c = call();
    const int64_t width = static_cast<int64_t>(cell_) * layer.hidden;
    // The candidate of a GRU waits for its reset gate.
    const int64_t together = cell_ == Cell::kGru ? 2 * layer.hidden : width;
    by_input_.Update(c, c.In(kW), 0, width);
    by_state_.Update(c, c.In(kR), 0, together);
    if (cell_ == Cell::kGru) by_reset_state_.Update(c, c.In(kR), together, layer.hidden);
    const int64_t rows = layer.steps * layer.batch;
    layer.gates = c.Scratch<float>(layer.directions * rows * width).data();
    const float *x = InOrder(c, Swapped(c.In(kX))).data<float>();
    const std::span<float> both = c.Scratch<float>(width);
    for (int64_t direction = 0; direction < layer.directions; ++direction) {
      if (layer.bias != nullptr) {
        const float *bias = layer.bias + direction * 2 * width;
        std::copy_n(bias, width, both.begin());
        for (int64_t i = 0; i < (linear_first_ ? together : width); ++i) both[i] += bias[width + i];
      }
      by_input_.Multiply(c.splitter(), direction, x, rows, layer.gates + direction * rows * width, width,
                         {.bias = layer.bias != nullptr ? both.data() : nullptr});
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
      by_state_.Multiply(splitter, direction, states, end - first, gates, width, {.residual = gates});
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
    if (linear_first_) by_reset_state_.Multiply(splitter, direction, states, rows, room, hidden, {.bias = bias});
    for (int64_t row = 0; row < rows; ++row) {
      float *gate = gates + row * 3 * hidden;
      float *passed = room + row * hidden;
      sigmoid_(2 * hidden, gate, gate);
      multiply_(hidden, passed, gate + hidden, linear_first_ ? passed : states + row * hidden);
      if (linear_first_) add_(hidden, gate + 2 * hidden, gate + 2 * hidden, passed);
    }
    if (!linear_first_)
      by_reset_state_.Multiply(splitter, direction, room, rows, gates + 2 * hidden, 3 * hidden,
                               {.residual = gates + 2 * hidden});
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
  GateOp sigmoid_{"Sigmoid"};
  GateOp tanh_{"Tanh"};
  GateOp add_{"Add"};
  GateOp subtract_{"Sub"};
  GateOp multiply_{"Mul"};
  mutable GateWeights by_input_;
  mutable GateWeights by_state_;
  mutable GateWeights by_reset_state_;
};

}  // namespace

std::vector<kernels::KernelDef> RecurrentKernels() {
  using Cell = RecurrentRunner::Cell;
  const auto kernel = [](std::string op, Cell cell) {
    return kernels::KernelDef{.op = std::move(op), .make = [cell](Call call) -> std::unique_ptr<kernels::Kernel> {
                                return RecurrentRunner::Suits(call, cell)
                                         ? std::make_unique<RecurrentRunner>(std::move(call), cell)
                                         : PortableKernel(call);
                              }};
  };
  return {kernel("onnx.RNN", Cell::kSimple), kernel("onnx.GRU", Cell::kGru), kernel("onnx.LSTM", Cell::kLstm)};
}

}  // namespace mindspore::runtime
