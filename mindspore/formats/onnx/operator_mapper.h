#pragma once

#include <absl/container/node_hash_map.h>

#include <deque>
#include <tuple>
#include <utility>
#include <vector>

#include "formats/onnx/operator_form.h"
#include "formats/onnx/tensor_reader.h"
#include "formats/onnx/views.h"
#include "ir/anf.h"

namespace mindspore::onnx {

/// What a node does, apart from which values it does it to.
struct MappedOperator {
  /// The primitive; or the value, for a Constant node.
  AnfNodePtr callee;
  bool is_constant = false;
  /// The results come as a tuple.
  bool gives_tuple = false;
  /// Null for an operator that primir does not know.
  const OperatorForm *form = nullptr;
  /// Attributes that became operands, by position.
  std::vector<std::pair<size_t, AnfNodePtr>> operands;
};

/// One message for each domain that is imported in a newer version than its table covers.
std::vector<std::string> NewerOpsetWarnings(const Opsets &opsets);

/// Turns the op types and attributes of one model's nodes into primitives. Equal ones share a primitive.
class OperatorMapper {
 public:
  OperatorMapper(Opsets opsets, SourcePtr source) : opsets_(std::move(opsets)), source_(std::move(source)) {}

  /// Throws ValueError if the node does not have the inputs, outputs and attributes of its operator.
  const MappedOperator &Map(const NodeView &node);

  /// A constant whose abstract value is ready.
  static AnfNodePtr Constant(const ValuePtr &value);
  /// An int64 scalar.
  static AnfNodePtr Index(int64_t value);
  /// The version of the default domain; 0 if it is not imported.
  int64_t default_opset() const { return opsets_.contains("") ? opsets_.at("") : 0; }
  bool saw_external_data() const { return saw_external_data_; }

 private:
  MappedOperator Build(const NodeView &node);
  MappedOperator BuildConstant(const NodeView &node);
  MappedOperator BuildKnown(const NodeView &node, const OperatorForm &form, const Domain &domain, int64_t opset);
  MappedOperator BuildForeign(const NodeView &node);
  ValuePtr Decode(const AttributeView &attribute, Encoding encoding, bool as_operand);
  tensor::TensorPtr DecodeTensor(const AttributeView &attribute);

  Opsets opsets_;
  SourcePtr source_;
  bool saw_external_data_ = false;
  absl::node_hash_map<std::tuple<absl::string_view, size_t, size_t>, MappedOperator> shared_;
  std::deque<MappedOperator> unshared_;
};

}  // namespace mindspore::onnx
