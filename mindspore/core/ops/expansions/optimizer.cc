#include "ops/expansions/notation.h"
#include "ops/rule_list.h"

namespace mindspore::ops {
namespace {

/// What the update of one weight works with, all in its dtype.
class Step : public Notation {
 public:
  Step(Expansion &op, size_t weight, size_t weights) : Notation(op), op_(op), first_(2 + weight), weights_(weights) {}

  Ref Real(double value) const { return op_.Number(value, op_.DType(first_)); }
  Ref Setting(std::string_view name) const { return Real(op_.Attr<float>(name)); }
  Ref Complement(Ref value) const { return Sub(Real(1), value); }
  Ref Sqrt(Ref value) const { return op_.Op("Sqrt", {value}); }

  Ref Rate() const { return op_.Cast(Scalar(op_[0]), op_.DType(first_)); }
  Ref Time() const { return op_.Cast(Scalar(op_[1]), op_.DType(first_)); }
  Ref AfterFirst(Ref value, Ref at_first) const { return Where(Less(Real(0), Time()), value, at_first); }
  Ref Weight() const { return op_[first_]; }
  Ref State(size_t i) const { return op_[first_ + (2 + i) * weights_]; }
  /// With the weight's decay.
  Ref Gradient() const { return Add(Mul(Setting("norm_coefficient"), Weight()), op_[first_ + weights_]); }

 private:
  Expansion &op_;
  size_t first_;
  size_t weights_;
};

/// `update` gives the new weight and its states.
template <typename Update>
std::vector<Ref> EachWeight(Expansion &op, size_t states, Update update) {
  const size_t weights = (op.size() - 2) / (states + 2);
  std::vector<Ref> results(weights * (states + 1));
  for (size_t weight = 0; weight < weights; ++weight) {
    const Step step(op, weight, weights);
    const std::vector<Ref> updated = update(step);
    results[weight] = updated[0];
    for (size_t kind = 1; kind <= states; ++kind) {
      results[kind * weights + weight] = op.Op("onnx.Expand", {updated[kind], step.Shape(updated[0])});
    }
  }
  return results;
}

}  // namespace

std::vector<Ref> ExpandAdagrad(Expansion &op) {
  return EachWeight(op, 1, [](const Step &s) {
    const Ref gradient = s.Gradient();
    const Ref rate = s.Div(s.Rate(), s.Add(s.Real(1), s.Mul(s.Time(), s.Setting("decay_factor"))));
    const Ref squares = s.Add(s.State(0), s.Mul(gradient, gradient));
    const Ref change = s.Div(s.Mul(rate, gradient), s.Add(s.Sqrt(squares), s.Setting("epsilon")));
    return std::vector{s.Sub(s.Weight(), change), squares};
  });
}

std::vector<Ref> ExpandMomentum(Expansion &op) {
  return EachWeight(op, 1, [&](const Step &s) {
    const Ref gradient = s.Gradient();
    const Ref alpha = s.Setting("alpha");
    const Ref velocity = s.Add(s.Mul(alpha, s.State(0)), s.Mul(s.AfterFirst(s.Setting("beta"), s.Real(1)), gradient));
    const Ref direction = op.op().StringAttr("mode") == "nesterov" ? s.Add(gradient, s.Mul(alpha, velocity)) : velocity;
    return std::vector{s.Sub(s.Weight(), s.Mul(s.Rate(), direction)), velocity};
  });
}

std::vector<Ref> ExpandAdam(Expansion &op) {
  return EachWeight(op, 2, [&](const Step &s) {
    const Ref gradient = s.Gradient();
    const auto averaged = [&](std::string_view decay, Ref old, Ref value) {
      return s.Add(s.Mul(s.Setting(decay), old), s.Mul(s.Complement(s.Setting(decay)), value));
    };
    const auto bias = [&](std::string_view decay) {
      return s.AfterFirst(s.Complement(op.Op("Pow", {s.Setting(decay), s.Time()})), s.Real(1));
    };
    const Ref mean = averaged("alpha", s.State(0), gradient);
    const Ref squares = averaged("beta", s.State(1), s.Mul(gradient, gradient));
    const Ref rate = s.Div(s.Mul(s.Rate(), s.Sqrt(bias("beta"))), bias("alpha"));
    const Ref moved = s.Sub(s.Weight(), s.Div(s.Mul(rate, mean), s.Add(s.Sqrt(squares), s.Setting("epsilon"))));
    return std::vector{s.Mul(s.Complement(s.Setting("norm_coefficient_post")), moved), mean, squares};
  });
}

}  // namespace mindspore::ops
