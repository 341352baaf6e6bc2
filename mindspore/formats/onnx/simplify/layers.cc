// Finds the standard operators that an exporter has spelt out.

#include <cmath>
#include <numbers>

#include "formats/onnx/simplify/passes.h"

namespace mindspore::onnx::simplify {
namespace {

constexpr int64_t kFirstOpsetWithPlainGemm = 7;
constexpr int64_t kFirstOpsetWithHardSwish = 14;
constexpr int64_t kFirstOpsetWithLayerNorm = 17;
constexpr int64_t kFirstOpsetWithGelu = 20;
constexpr int64_t kFirstOpsetWithRmsNorm = 23;

class Recogniser {
 public:
  explicit Recogniser(Editor &editor) : editor_(editor) {}

  void Visit(Node &node) {
    if (node.Is("Where")) {
      if (const Node *negation = editor_.SoleProducer(node.inputs[0], {"Not"})) {
        editor_.Rewrite(node, "Where", {negation->inputs[0], node.inputs[2], node.inputs[1]});
      }
    }
    if (!node.IsAny({"Add", "Mul"}) || editor_.DType(node.outputs[0]) != kNumberTypeFloat32 ||
        editor_.opset() < kFirstOpsetWithPlainGemm) {
      return;
    }
    const Names inputs = node.inputs;
    for (const size_t i : {0, 1}) {
      const std::string &a = inputs[i];
      const std::string &b = inputs[1 - i];
      if (node.Is("Add") ? Bias(node, a, b)
                         : Norm(node, a, b) || HardSwish(node, a, b) || Gelu(node, a, b) || Quotient(node, a, b)) {
        return;
      }
    }
  }

 private:
  bool IsNumber(const std::string &name, double wanted) const {
    const std::optional<double> value = editor_.Scalar(name);
    return value && editor_.Constant(name)->shape().empty() && std::abs(*value - wanted) <= 1e-7 * wanted;
  }

  /// The other operand, if `name` is the result of `op` on it and this number.
  const std::string *Beside(const std::string &name, std::string_view op, double number) const {
    const Node *node = editor_.SoleProducer(name, {op});
    if (node == nullptr) return nullptr;
    if (IsNumber(node->inputs[1], number)) return &node->inputs[0];
    return node->IsAny({"Add", "Mul"}) && IsNumber(node->inputs[0], number) ? &node->inputs[1] : nullptr;
  }

  /// Whether `list` is a constant with one element for each along the last axis of `value`.
  bool FitsLastAxis(const std::string &list, const std::string &value) const {
    const tensor::TensorPtr values = editor_.Constant(list);
    const DimVector *dims = editor_.Dims(value);
    return values != nullptr && dims != nullptr && !dims->empty() && values->shape().size() == 1 &&
           values->ElementsNum() > 0 && dims->back() == values->ElementsNum();
  }

  bool Bias(Node &node, const std::string &value, const std::string &bias) {
    const Node *first = editor_.SoleProducer(value, {"MatMul", "LayerNormalization"});
    if (first == nullptr || first->inputs.size() != 2 || first->outputs.size() != 1 || !FitsLastAxis(bias, value)) {
      return false;
    }
    if (first->Is("MatMul")) {
      const DimVector *left = editor_.Dims(first->inputs[0]);
      const tensor::TensorPtr right = editor_.Constant(first->inputs[1]);
      if (left == nullptr || left->size() != 2 || right == nullptr || right->shape().size() != 2 ||
          right->Size() == 0) {
        return false;
      }
    } else if (first->Int("axis", -1) != -1) {
      return false;
    }
    editor_.Rewrite(node, first->Is("MatMul") ? "Gemm" : first->op, {first->inputs[0], first->inputs[1], bias},
                    first->attributes);
    return true;
  }

  const std::string *MeanOfLastAxis(const std::string &name) const {
    const Node *mean = editor_.SoleProducer(name, {"ReduceMean"});
    const DimVector *dims = mean != nullptr ? editor_.Dims(mean->inputs[0]) : nullptr;
    if (dims == nullptr || mean->Int("keepdims", 1) == 0) return nullptr;
    const std::optional<Ints> axes = editor_.ListOf(*mean, "axes", 1);
    return axes == Ints{-1} || axes == Ints{std::ssize(*dims) - 1} ? &mean->inputs[0] : nullptr;
  }

  bool Norm(Node &node, const std::string &value, const std::string &scale) {
    const Node *quotient = editor_.SoleProducer(value, {"Div"});
    if (quotient == nullptr || editor_.opset() < kFirstOpsetWithLayerNorm) return false;
    const std::string centred = quotient->inputs[0];
    const Node *root = editor_.SoleProducer(quotient->inputs[1], {"Sqrt"});
    const Node *sum = root != nullptr ? editor_.SoleProducer(root->inputs[0], {"Add"}) : nullptr;
    const std::optional<double> epsilon = sum != nullptr ? editor_.Scalar(sum->inputs[1]) : std::nullopt;
    if (!epsilon || !IsNumber(sum->inputs[1], *epsilon) || !FitsLastAxis(scale, centred)) return false;
    const std::string *squares = MeanOfLastAxis(sum->inputs[0]);
    const std::string *base = squares != nullptr ? Beside(*squares, "Pow", 2) : nullptr;
    if (base == nullptr || *base != centred) return false;
    const Attribute attribute = FloatAttribute("epsilon", static_cast<float>(*epsilon));
    const Node *difference = editor_.Uses(centred) == 2 ? editor_.Producer(centred, {"Sub"}) : nullptr;
    const std::string *whole = difference != nullptr ? MeanOfLastAxis(difference->inputs[1]) : nullptr;
    if (whole != nullptr && *whole == difference->inputs[0]) {
      editor_.Rewrite(node, "LayerNormalization", {*whole, scale}, {attribute});
      return true;
    }
    if (editor_.opset() < kFirstOpsetWithRmsNorm) return false;
    editor_.Rewrite(node, "RMSNormalization", {centred, scale}, {attribute});
    return true;
  }

  bool HardSwish(Node &node, const std::string &x, const std::string &gate) {
    const Node *sigmoid = editor_.SoleProducer(gate, {"HardSigmoid"});
    if (sigmoid == nullptr || editor_.opset() < kFirstOpsetWithHardSwish || sigmoid->inputs[0] != x ||
        sigmoid->Float("alpha", 0) != 1.0F / 6 || sigmoid->Float("beta", 0.5F) != 0.5F) {
      return false;
    }
    editor_.Rewrite(node, "HardSwish", {x});
    return true;
  }

  /// The `x` of `1 + erf(x / sqrt(2))`.
  const std::string *GateOf(const std::string &name) const {
    const std::string *term = Beside(name, "Add", 1);
    const Node *erf = term != nullptr ? editor_.SoleProducer(*term, {"Erf"}) : nullptr;
    if (erf == nullptr) return nullptr;
    const std::string *x = Beside(erf->inputs[0], "Div", std::numbers::sqrt2);
    return x != nullptr ? x : Beside(erf->inputs[0], "Mul", 1 / std::numbers::sqrt2);
  }

  bool Gelu(Node &node, const std::string &outer, const std::string &product) {
    const Node *inner = editor_.SoleProducer(product, {"Mul"});
    if (inner == nullptr || editor_.opset() < kFirstOpsetWithGelu) return false;
    Names factors{outer, inner->inputs[0], inner->inputs[1]};
    std::ranges::sort(factors);
    do {
      const std::string *x = GateOf(factors[0]);
      if (x == nullptr || *x != factors[1] || !IsNumber(factors[2], 0.5)) continue;
      editor_.Rewrite(node, "Gelu", {factors[1]});
      return true;
    } while (std::ranges::next_permutation(factors).found);
    return false;
  }

  /// The reciprocal of a root never overflows, so the quotient differs only in its rounding.
  bool Quotient(Node &node, const std::string &x, const std::string &factor) {
    const Node *reciprocal = editor_.SoleProducer(factor, {"Reciprocal"});
    if (reciprocal == nullptr || editor_.Producer(reciprocal->inputs[0], {"Sqrt"}) == nullptr) return false;
    editor_.Rewrite(node, "Div", {x, reciprocal->inputs[0]});
    return true;
  }

  Editor &editor_;
};

}  // namespace

void RecogniseOperators(Editor &editor) {
  Recogniser recogniser(editor);
  for (Node &node : editor.graph().nodes) recogniser.Visit(node);
}

}  // namespace mindspore::onnx::simplify
