#pragma once

// An ONNX model between conversion and encoding. Values are numbered across all its graphs, and have no names yet.

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "abstract/abstract_value.h"
#include "formats/onnx/operator_form.h"
#include "ir/anf.h"
#include "ops/op_def.h"

namespace mindspore::onnx {
class Original;
}  // namespace mindspore::onnx

namespace mindspore::onnx::writer {

using ops::Ref;
using Refs = std::vector<Ref>;

/// Only tensors reach the file. Tuples, dtypes and the like are taken apart or used up on the way.
struct Item {
  AbstractBasePtr type;
  /// Set for a weight too.
  ValuePtr constant;
  /// The parts of a tuple.
  Refs parts;
  /// The name that it gets unless another has it.
  std::string wish;

  const abstract::AbstractTensor *tensor() const { return type->as<abstract::AbstractTensor>(); }
};

/// The first value of every model, which stands for an operand that is left out.
constexpr Ref kAbsent{0};

struct Attribute {
  std::string_view name;
  Encoding encoding;
  ValuePtr value;
};

struct Graph;

struct Node {
  std::string_view op_type;
  Refs inputs;
  Refs outputs;
  std::vector<Attribute> attributes;
  /// Each is the attribute of its name.
  std::vector<Graph> graphs;
  /// The node that this one is, or is a part of. Null for one that only passes on a result.
  const CNode *source = nullptr;
};

struct Graph {
  std::string name;
  Refs inputs;
  Refs outputs;
  std::vector<Node> nodes;
};

struct Model {
  int64_t opset = 0;
  std::deque<Item> values;
  Graph main;
  std::vector<std::pair<std::string, std::string>> metadata;
  /// Set if the model comes from an ONNX file.
  Original *original = nullptr;
};

}  // namespace mindspore::onnx::writer
