#include <cctype>
#include <map>
#include <numeric>

#include "kernels/copy.h"
#include "kernels/portable/families.h"
#include "kernels/scalar_types.h"

namespace mindspore::kernels {
namespace {

enum Operand : uint8_t { kX, kW, kR, kBias, kLengths, kInitialH, kInitialC, kPeepholes };
enum class Cell : uint8_t { kSimple, kGru, kLstm };

struct Activation {
  double (*function)(double x, double alpha, double beta);
  /// How many of `alpha` and `beta` it takes from the attributes.
  int parameters = 0;
  double alpha = 0;
  double beta = 0;

  double operator()(double x) const { return function(x, alpha, beta); }
};

Activation NamedActivation(const std::string &name) {
  static const std::map<std::string, Activation> kByName = {
    {"relu", {[](double x, double, double) { return Larger(x, 0.0); }}},
    {"tanh", {[](double x, double, double) { return std::tanh(x); }}},
    {"sigmoid", {[](double x, double, double) { return 1 / (1 + std::exp(-x)); }}},
    {"softsign", {[](double x, double, double) { return x / (1 + std::abs(x)); }}},
    {"softplus", {[](double x, double, double) { return Larger(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }}},
    {"leakyrelu", {[](double x, double a, double) { return x < 0 ? a * x : x; }, 1, 0.01}},
    {"thresholdedrelu", {[](double x, double a, double) { return x > a ? x : 0; }, 1, 1}},
    {"elu", {[](double x, double a, double) { return x < 0 ? a * std::expm1(x) : x; }, 1, 1}},
    {"affine", {[](double x, double a, double b) { return a * x + b; }, 2, 1, 0}},
    {"scaledtanh", {[](double x, double a, double b) { return a * std::tanh(b * x); }, 2, 1, 1}},
    {"hardsigmoid", {[](double x, double a, double b) { return std::clamp(a * x + b, 0.0, 1.0); }, 2, 0.2, 0.5}},
  };
  std::string lower = name;
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  const auto found = kByName.find(lower);
  if (found == kByName.end()) throw ValueError(fmt::format("there is no activation called '{}'", Escaped(name)));
  return found->second;
}

/// The activations of both directions, which take their parameters from two lists in turn.
std::vector<Activation> Activations(const Call &call, std::vector<std::string> names) {
  for (size_t i = 0, count = names.size(); i < count; ++i) names.push_back(names[i]);
  if (call.op().HasAttr("activations")) names = call.Attr<std::vector<std::string>>("activations");
  std::vector<Activation> activations;
  std::ranges::transform(names, std::back_inserter(activations), NamedActivation);
  for (const int parameter : {1, 2}) {
    const char *attr = parameter == 1 ? "activation_alpha" : "activation_beta";
    const auto values = call.op().HasAttr(attr) ? call.Attr<std::vector<float>>(attr) : std::vector<float>();
    for (size_t next = 0; Activation & activation : activations) {
      if (activation.parameters >= parameter && next < values.size())
        (parameter == 1 ? activation.alpha : activation.beta) = values[next++];
    }
  }
  return activations;
}

/// One direction of a layer, on one sequence at a time.
template <typename T>
class Sweep {
 public:
  Sweep(const Call &call, int64_t direction, std::span<const Activation> activations)
      : call_(call),
        hidden_(call.In(kR).shape()[2]),
        rows_(call.In(kR).shape()[1]),
        features_(call.In(kW).shape()[2]),
        w_(call.In(kW).data<T>() + direction * rows_ * features_),
        r_(call.In(kR).data<T>() + direction * rows_ * hidden_),
        bias_(call.Has(kBias) ? call.In(kBias).data<T>() + direction * 2 * rows_ : nullptr),
        peepholes_(call.Has(kPeepholes) ? call.In(kPeepholes).data<T>() + direction * 3 * hidden_ : nullptr),
        clip_(call.op().HasAttr("clip") ? call.Attr<float>("clip") : std::numeric_limits<double>::infinity()),
        activations_(activations),
        from_x_(call.Scratch<T>(rows_)),
        from_h_(call.Scratch<T>(rows_)),
        reset_(call.Scratch<T>(hidden_)) {}

  void Step(Cell cell, const T *x, T *h, T *c) {
    Project(w_, x, features_, 0, 0, from_x_);
    Project(r_, h, hidden_, rows_, 0, from_h_);
    if (cell == Cell::kGru) return GruStep(h);
    const bool coupled = call_.Flag("input_forget");
    for (int64_t j = 0; j < hidden_; ++j) {
      if (cell == Cell::kSimple) {
        h[j] = Gate(0, 0, j, 0);
        continue;
      }
      const auto peek = [&](int64_t gate) { return peepholes_ != nullptr ? peepholes_[gate * hidden_ + j] * c[j] : 0; };
      const T input = Gate(0, 0, j, peek(0));
      c[j] = (coupled ? 1 - input : Gate(0, 2, j, peek(2))) * c[j] + input * Gate(1, 3, j, 0);
      h[j] = Gate(0, 1, j, peek(1)) * static_cast<T>(activations_[2](c[j]));
    }
  }

 private:
  /// Fills `out` from row `first` on with `matrix @ vector + bias`.
  void Project(const T *matrix, const T *vector, int64_t length, int64_t bias_offset, int64_t first,
               std::span<T> out) const {
    for (int64_t row = first; row < rows_; ++row) {
      out[row] = std::transform_reduce(vector, vector + length, matrix + row * length,
                                       bias_ != nullptr ? bias_[bias_offset + row] : 0);
    }
  }

  T Gate(size_t activation, int64_t gate, int64_t j, T extra) const {
    const double sum = from_x_[gate * hidden_ + j] + from_h_[gate * hidden_ + j] + extra;
    return static_cast<T>(activations_[activation](Smaller(Larger(sum, -clip_), clip_)));
  }

  void GruStep(T *h) {
    const bool linear_first = call_.Flag("linear_before_reset");
    for (int64_t j = 0; j < hidden_; ++j)
      reset_[j] = Gate(0, 1, j, 0) * (linear_first ? from_h_[2 * hidden_ + j] : h[j]);
    if (linear_first) {
      std::ranges::copy(reset_, from_h_.begin() + 2 * hidden_);
    } else {
      Project(r_, reset_.data(), hidden_, rows_, 2 * hidden_, from_h_);
    }
    for (int64_t j = 0; j < hidden_; ++j) {
      // Not std::lerp, which can turn NaN into a number.
      const auto kept = Gate(0, 0, j, 0);
      h[j] = (1 - kept) * Gate(1, 2, j, 0) + kept * h[j];
    }
  }

  const Call &call_;
  int64_t hidden_;
  int64_t rows_;
  int64_t features_;
  const T *w_;
  const T *r_;
  const T *bias_;
  const T *peepholes_;
  double clip_;
  std::span<const Activation> activations_;
  std::span<T> from_x_;
  std::span<T> from_h_;
  std::span<T> reset_;
};

template <typename T>
void RunLayer(const Call &call, Cell cell, const std::vector<std::string> &default_activations) {
  // All is seen as if the batch did not come first.
  const bool batch_first = call.Flag("layout");
  const auto swapped = [&](const Array &array) { return batch_first ? array.Transposed(Extents{1, 0, 2}) : array; };
  const Array x = swapped(call.In(kX));
  const Array y = batch_first ? call.Out().Transposed(Extents{1, 2, 0, 3}) : call.Out();
  const int64_t steps = y.shape()[0];
  const int64_t hidden = y.shape()[3];
  const auto state = [&](size_t initial) {
    Array array = call.environment->Scratch(y.dtype(), IntSpan(y.shape()).subspan(1));
    call.Has(initial) ? Copy(swapped(call.In(initial)), array) : Fill(array, 0);
    return array;
  };
  const std::array<Array, 2> states = {state(kInitialH), state(kInitialC)};
  const std::vector<Activation> activations = Activations(call, default_activations);
  Fill(y, 0);

  for (int64_t direction = 0; direction < y.shape()[1]; ++direction) {
    Sweep<T> sweep(call, direction, std::span(activations).subspan(direction * default_activations.size()));
    const bool backward = direction == 1 || call.op().StringAttr("direction") == "reverse";
    for (int64_t sample = 0; sample < y.shape()[2]; ++sample) {
      const int64_t length = call.Has(kLengths) ? call.In(kLengths).data<int32_t>()[sample] : steps;
      if (length < 0 || length > steps)
        throw ValueError(fmt::format("a length of {} does not fit {}", length, Counted(steps, "step")));
      const int64_t offset = (direction * y.shape()[2] + sample) * hidden;
      T *h = states[0].data<T>() + offset;
      for (int64_t i = 0; i < length; ++i) {
        const int64_t t = backward ? length - 1 - i : i;
        sweep.Step(cell, x.data<T>() + t * x.strides()[0] + sample * x.strides()[1], h, states[1].data<T>() + offset);
        std::copy_n(h, hidden, y.data<T>() + t * y.strides()[0] + direction * y.strides()[1] + sample * y.strides()[2]);
      }
    }
  }
  for (size_t i = 1; i < call.outputs.size(); ++i) Copy(states.at(i - 1), swapped(call.Out(i)));
}

template <Cell kCell>
void Recurrent(const Call &call) {
  std::vector<std::string> activations(kCell == Cell::kLstm ? 2 : 1, "Tanh");
  if (kCell != Cell::kSimple) activations.insert(activations.begin(), "Sigmoid");
  VisitFloat(call.In(kX).dtype(), [&]<typename T> { RunLayer<T>(call, kCell, activations); });
}

}  // namespace

KernelDefs RecurrentKernels() {
  return {
    IF_KEPT(Portable, "onnx.RNN", kWideFloatTypes, DenseKernel(Recurrent<Cell::kSimple>)),
    IF_KEPT(Portable, "onnx.GRU", kWideFloatTypes, DenseKernel(Recurrent<Cell::kGru>)),
    IF_KEPT(Portable, "onnx.LSTM", kWideFloatTypes, DenseKernel(Recurrent<Cell::kLstm>)),
  };
}

}  // namespace mindspore::kernels
