// Folds a convolution's neighbours into it.

#include <cmath>
#include <cstring>

#include "formats/onnx/simplify/passes.h"

namespace mindspore::onnx::simplify {
namespace {

using Floats = std::vector<float>;

constexpr int64_t kFirstOpsetWithPlainArithmetic = 7;

/// `(x - mean) * factor + offset`, for one channel.
struct Affine {
  double mean = 0;
  double factor = 1;
  double offset = 0;
};
using Affines = std::vector<Affine>;

std::string AddFloats(Editor &editor, const Floats &values, ShapeVector shape, const std::string &stem) {
  auto tensor = std::make_shared<tensor::Tensor>(kNumberTypeFloat32, std::move(shape));
  std::memcpy(tensor->data_c(), values.data(), tensor->Size());
  return editor.Add(std::move(tensor), stem);
}

bool AllFinite(const Floats &values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

std::optional<Affines> OfBatchNorm(const Editor &editor, const Node &node, size_t channels) {
  if (node.inputs.size() != 5 || node.Int("training_mode", 0) != 0 || node.Int("spatial", 1) == 0) return std::nullopt;
  std::array<Floats, 4> lists;
  for (size_t i = 0; i < lists.size(); ++i) {
    std::optional<Floats> list = editor.Floats(node.inputs[i + 1]);
    if (!list || list->size() != channels) return std::nullopt;
    lists[i] = std::move(*list);
  }
  const auto &[scale, offset, mean, variance] = lists;
  const double epsilon = node.Float("epsilon", 1e-5F);
  Affines affines(channels);
  for (size_t c = 0; c < channels; ++c) affines[c] = {mean[c], scale[c] / std::sqrt(variance[c] + epsilon), offset[c]};
  return affines;
}

/// For a negation, or a sum or a product with a constant that varies along no other axis than the channels.
std::optional<Affines> OfArithmetic(const Editor &editor, const Node &node, const std::string &operand, size_t channels,
                                    size_t rank) {
  if (node.Is("Neg")) return Affines(channels, {.factor = -1});
  const tensor::TensorPtr constant = editor.Constant(operand);
  if (constant == nullptr || constant->shape().size() > rank) return std::nullopt;
  ShapeVector shape = constant->shape();
  shape.insert(shape.begin(), rank - shape.size(), 1);
  const bool fits = constant->ElementsNum() == shape[1] && (shape[1] == 1 || std::cmp_equal(shape[1], channels));
  const std::optional<Floats> values = fits ? editor.Floats(operand) : std::nullopt;
  if (!values) return std::nullopt;
  Affines affines(channels);
  for (size_t c = 0; c < channels; ++c) {
    (node.Is("Mul") ? affines[c].factor : affines[c].offset) = (*values)[c % values->size()];
  }
  return affines;
}

/// The name of the new weights. Those of a ConvTranspose have the result's channels of one group on their second axis.
std::optional<std::string> ScaledWeights(Editor &editor, const Node &conv, const Affines &affines) {
  const std::string &name = conv.inputs[1];
  const auto own = editor.graph().weights.find(name);
  // Weights that another node uses would be stored twice.
  if (own == editor.graph().weights.end() || editor.Uses(name) != 1 || !editor.document().MayRewrite(own->second)) {
    return std::nullopt;
  }
  std::optional<Floats> weights = editor.Floats(name);
  if (!weights) return std::nullopt;
  const ShapeVector shape = own->second.values->shape();
  const int64_t window = std::ssize(*weights) / (shape[0] * shape[1]);
  const int64_t per_group = shape[0] / conv.Int("group", 1);
  const bool is_transposed = conv.Is("ConvTranspose");
  for (int64_t i = 0; i < shape[0] * shape[1]; ++i) {
    const int64_t row = i / shape[1];
    const double factor = affines[is_transposed ? row / per_group * shape[1] + i % shape[1] : row].factor;
    for (float &weight : std::span(*weights).subspan(i * window, window)) weight = static_cast<float>(weight * factor);
  }
  if (!AllFinite(*weights)) return std::nullopt;
  editor.Release(name);
  return AddFloats(editor, *weights, shape, name);
}

/// Makes `node` the convolution that gives this input of it.
void FoldAffine(Editor &editor, Node &node, size_t input) {
  const Node *conv = editor.SoleProducer(node.inputs[input], {"Conv", "ConvTranspose"});
  const tensor::TensorPtr weights = conv != nullptr ? editor.Constant(conv->inputs[1]) : nullptr;
  if (weights == nullptr || weights->shape().size() < 3 || weights->Size() == 0 || node.outputs.size() != 1) return;
  const ShapeVector &shape = weights->shape();
  const int64_t groups = conv->Int("group", 1);
  if (weights->data_type() != kNumberTypeFloat32 || groups < 1 || shape[0] % groups != 0) return;
  const auto channels = static_cast<size_t>(conv->Is("Conv") ? shape[0] : shape[1] * groups);
  const bool is_norm = node.Is("BatchNormalization");
  const std::string &operand = node.Is("Neg") ? node.outputs[0] : node.inputs[is_norm ? 2 : 1 - input];
  const std::optional<Affines> affines =
    is_norm ? OfBatchNorm(editor, node, channels) : OfArithmetic(editor, node, operand, channels, shape.size());
  std::optional<Floats> bias = conv->Has(2) ? editor.Floats(conv->inputs[2]) : Floats(channels);
  if (!affines || !bias || bias->size() != channels) return;
  for (size_t c = 0; c < channels; ++c) {
    const auto [mean, factor, offset] = (*affines)[c];
    (*bias)[c] = static_cast<float>(((*bias)[c] - mean) * factor + offset);
  }
  if (!AllFinite(*bias)) return;
  const std::optional<std::string> scaled = node.Is("Add") ? conv->inputs[1] : ScaledWeights(editor, *conv, *affines);
  if (!scaled) return;
  const std::string &stem = conv->Has(2) ? conv->inputs[2] : operand;
  editor.Rewrite(node, conv->op, {conv->inputs[0], *scaled, AddFloats(editor, *bias, {std::ssize(*bias)}, stem)},
                 conv->attributes);
  node.other_fields = conv->other_fields;
}

void FoldPadding(Editor &editor, Node &conv) {
  const Node *pad = editor.SoleProducer(conv.inputs[0], {"Pad"});
  if (pad == nullptr || pad->Has(3)) return;
  const std::optional<AttributeView> mode = pad->Find("mode");
  const std::optional<AttributeView> automatic = conv.Find("auto_pad");
  const std::optional<double> filler = pad->Has(2) ? editor.Scalar(pad->inputs[2]) : pad->Float("value", 0);
  const std::optional<Ints> added = editor.ListOf(*pad, "pads", 1);
  const DimVector *dims = editor.Dims(pad->inputs[0]);
  if ((mode && mode->bytes != "constant") || filler != 0.0 || !added || dims == nullptr || dims->size() < 3 ||
      added->size() != 2 * dims->size() || (automatic && automatic->bytes != "NOTSET" && automatic->bytes != "VALID")) {
    return;
  }
  const size_t rank = dims->size();
  const std::optional<AttributeView> own = conv.Find("pads");
  Ints pads = own ? own->integers : Ints(2 * (rank - 2));
  if (pads.size() != 2 * (rank - 2) || (own && automatic && automatic->bytes == "VALID")) return;
  for (size_t i = 0; i < added->size(); ++i) {
    const size_t axis = i % rank;
    if ((*added)[i] < 0 || (*added)[i] > INT32_MAX || (axis < 2 && (*added)[i] != 0)) return;
    if (axis < 2) continue;
    // Runtimes do not convolve an image that is nothing but padding.
    if (!editor.Proves(symbolic::Ge((*dims)[axis], 1))) return;
    pads[i / rank * (rank - 2) + axis - 2] += (*added)[i];
  }
  Names inputs = conv.inputs;
  inputs[0] = pad->inputs[0];
  editor.Rewrite(conv, "Conv", std::move(inputs), conv.attributes);
  std::erase_if(conv.attributes, [](const Attribute &attribute) { return attribute.name == "auto_pad"; });
  conv.Set(IntsAttribute("pads", pads));
}

}  // namespace

void FoldIntoConvolutions(Editor &editor) {
  for (Node &node : editor.graph().nodes) {
    if (node.Is("Conv")) FoldPadding(editor, node);
    if (editor.opset() < kFirstOpsetWithPlainArithmetic) continue;
    if (node.IsAny({"BatchNormalization", "Add", "Mul", "Neg"})) FoldAffine(editor, node, 0);
    if (node.IsAny({"Add", "Mul"})) FoldAffine(editor, node, 1);
  }
}

}  // namespace mindspore::onnx::simplify
