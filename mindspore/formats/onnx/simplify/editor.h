#pragma once

#include "formats/onnx/simplify/document.h"
#include "symbolic/facts.h"

namespace mindspore::onnx::simplify {

/// What a pass can ask about one graph, and do to it. Nodes change in place, and those that this leaves unused are
/// removed after the pass.
class Editor {
 public:
  Editor(Document &document, Graph &graph, const Editor *outer, const NameSet &kept, const symbolic::Facts &facts);

  Document &document() const { return document_; }
  Graph &graph() const { return graph_; }
  int64_t opset() const { return graph_.opset; }
  bool Proves(const symbolic::Condition &condition) const { return facts_.Proves(condition); }
  /// Whether the sizes are the same in every run.
  bool Same(Dim a, Dim b) const;
  bool Same(const DimVector &a, const DimVector &b) const;

  /// Whether the value must stay under its name.
  bool IsPinned(const std::string &name) const { return pinned_.contains(name); }
  /// Never too few. A pinned value counts as used.
  int Uses(const std::string &name) const;
  /// The node of this graph that gives `name`, if it is one of `ops`.
  const Node *Producer(const std::string &name, std::initializer_list<std::string_view> ops) const;
  /// The same, if only one use of the value is left.
  const Node *SoleProducer(const std::string &name, std::initializer_list<std::string_view> ops) const;

  TypeId DType(const std::string &name) const;
  // Each is null if it is not known.
  const DimVector *Dims(const std::string &name) const;
  const DimVector *Elements(const std::string &name) const;
  tensor::TensorPtr Constant(const std::string &name) const;
  std::optional<Ints> Integers(const std::string &name) const;
  /// A list that is an attribute in some opsets, and an input in others.
  std::optional<Ints> ListOf(const Node &node, std::string_view attribute, size_t input) const;
  /// The elements of a float32 constant whose data is at hand.
  std::optional<std::vector<float>> Floats(const std::string &name) const;
  /// The only element of a constant.
  std::optional<double> Scalar(const std::string &name) const;

  std::string Add(tensor::TensorPtr values, const std::string &stem);
  std::string AddInts(const Ints &values, bool as_scalar = false);
  /// Frees a weight of this graph whose only use is about to go.
  void Release(const std::string &name);
  /// The node keeps its name and its outputs.
  void Rewrite(Node &node, std::string op, Names inputs, std::vector<Attribute> attributes = {});
  /// Its first output is the same as `value`.
  void Forward(Node &node, const std::string &value);
  void NoteChange() { changed_ = true; }
  bool changed() const { return changed_; }

 private:
  Document &document_;
  Graph &graph_;
  const Editor *outer_;
  const symbolic::Facts &facts_;
  NameSet pinned_;
  absl::flat_hash_map<std::string, int> uses_;
  absl::flat_hash_map<std::string, size_t> producers_;
  bool changed_ = false;
};

/// The numbers, if all are numbers.
std::optional<Ints> AsIntegers(DimSpan dims);

/// Whether the elements can be read, which they cannot if the file of weights is missing.
bool IsAtHand(const tensor::Tensor &values);

}  // namespace mindspore::onnx::simplify
