#include "formats/onnx/simplify/editor.h"

#include <cstring>

#include "kernels/array.h"

namespace mindspore::onnx::simplify {

Editor::Editor(Document &document, Graph &graph, const Editor *outer, const NameSet &kept, const symbolic::Facts &facts)
    : document_(document), graph_(graph), outer_(outer), facts_(facts), pinned_(kept) {
  for (const proto::ValueInfo &output : graph.outputs) pinned_.insert(output.name());
  pinned_.insert(graph.fixed_names.begin(), graph.fixed_names.end());
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    ForEachUse(graph.nodes[i], [this](const std::string &name) { ++uses_[name]; });
    for (const std::string &name : graph.nodes[i].outputs) producers_[name] = i;
  }
}

bool Editor::Same(Dim a, Dim b) const {
  if (a == b || (a.is_static() && b.is_static())) return a == b;
  return Proves(symbolic::Eq(a, b));
}

bool Editor::Same(const DimVector &a, const DimVector &b) const {
  return std::ranges::equal(a, b, [this](Dim x, Dim y) { return Same(x, y); });
}

int Editor::Uses(const std::string &name) const {
  const auto found = uses_.find(name);
  return (found != uses_.end() ? found->second : 0) + static_cast<int>(IsPinned(name));
}

const Node *Editor::Producer(const std::string &name, std::initializer_list<std::string_view> ops) const {
  const auto found = producers_.find(name);
  if (found == producers_.end()) return nullptr;
  const Node &node = graph_.nodes[found->second];
  return node.IsAny(ops) && node.outputs[0] == name ? &node : nullptr;
}

const Node *Editor::SoleProducer(const std::string &name, std::initializer_list<std::string_view> ops) const {
  return Uses(name) == 1 ? Producer(name, ops) : nullptr;
}

TypeId Editor::DType(const std::string &name) const {
  const auto found = graph_.types.find(name);
  return found != graph_.types.end() ? found->second.dtype : kTypeUnknown;
}

const DimVector *Editor::Dims(const std::string &name) const {
  const auto found = graph_.types.find(name);
  return found != graph_.types.end() && found->second.dims ? &*found->second.dims : nullptr;
}

const DimVector *Editor::Elements(const std::string &name) const {
  const auto found = graph_.types.find(name);
  return found != graph_.types.end() && found->second.elements ? &*found->second.elements : nullptr;
}

tensor::TensorPtr Editor::Constant(const std::string &name) const {
  const auto found = graph_.weights.find(name);
  if (found != graph_.weights.end()) return found->second.is_default ? nullptr : found->second.values;
  return outer_ != nullptr ? outer_->Constant(name) : nullptr;
}

std::optional<Ints> Editor::Integers(const std::string &name) const {
  const tensor::TensorPtr values = Constant(name);
  if (values == nullptr || !kSignedTypes.contains(values->data_type()) || !IsAtHand(*values)) return std::nullopt;
  return kernels::Array::FromTensor(values).ToVector<int64_t>();
}

std::optional<Ints> Editor::ListOf(const Node &node, std::string_view attribute, size_t input) const {
  if (node.Has(input)) return Integers(node.inputs[input]);
  const std::optional<AttributeView> found = node.Find(attribute);
  return found ? std::optional(found->integers) : std::nullopt;
}

std::optional<std::vector<float>> Editor::Floats(const std::string &name) const {
  const tensor::TensorPtr values = Constant(name);
  if (values == nullptr || values->data_type() != kNumberTypeFloat32 || !IsAtHand(*values)) return std::nullopt;
  std::vector<float> result(values->ElementsNum());
  const tensor::Tensor::Stored stored = values->Open();
  if (!result.empty()) stored.whole.CopyOut(stored.part, std::as_writable_bytes(std::span(result)));
  return result;
}

std::optional<double> Editor::Scalar(const std::string &name) const {
  const tensor::TensorPtr values = Constant(name);
  const TypeSet exact{kNumberTypeFloat32, kNumberTypeFloat64, kNumberTypeInt32, kNumberTypeInt64, kNumberTypeBool};
  if (values == nullptr || values->ElementsNum() != 1 || !exact.contains(values->data_type()) || !IsAtHand(*values)) {
    return std::nullopt;
  }
  return kernels::Array::FromTensor(values).ToVector<double>()[0];
}

std::string Editor::Add(tensor::TensorPtr values, const std::string &stem) {
  std::string name = document_.NewName(stem);
  graph_.weights[name] = {std::move(values)};
  return name;
}

std::string Editor::AddInts(const Ints &values, bool as_scalar) {
  auto tensor =
    std::make_shared<tensor::Tensor>(kNumberTypeInt64, as_scalar ? ShapeVector{} : ShapeVector{std::ssize(values)});
  if (!values.empty()) std::memcpy(tensor->data_c(), values.data(), tensor->Size());
  return Add(std::move(tensor), "ints");
}

void Editor::Release(const std::string &name) {
  if (Uses(name) != 1 || graph_.weights.erase(name) == 0) return;
  // Early versions of the format list it among the inputs.
  std::erase_if(graph_.inputs, [&](const proto::ValueInfo &input) { return input.name() == name; });
}

void Editor::Rewrite(Node &node, std::string op, Names inputs, std::vector<Attribute> attributes) {
  for (const std::string &name : inputs) ++uses_[name];
  for (const std::string &name : node.inputs) --uses_[name];
  node.op = std::move(op);
  node.inputs = std::move(inputs);
  node.attributes = std::move(attributes);
  node.has_references = false;
  changed_ = true;
}

void Editor::Forward(Node &node, const std::string &value) {
  node.outputs.resize(1);
  Rewrite(node, "Identity", {value});
}

std::optional<Ints> AsIntegers(DimSpan dims) {
  if (!std::ranges::all_of(dims, &Dim::is_static)) return std::nullopt;
  Ints values(dims.size());
  std::ranges::transform(dims, values.begin(), &Dim::value);
  return values;
}

bool IsAtHand(const tensor::Tensor &values) {
  try {
    if (values.Size() != 0) (void)values.Open();
    return true;
  } catch (const FileError &) {
    return false;
  }
}

}  // namespace mindspore::onnx::simplify
