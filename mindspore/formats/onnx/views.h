#pragma once

// The messages of an ONNX file as views of its bytes. Each reader throws Malformed.

#include <absl/container/inlined_vector.h>
#include <absl/hash/hash.h>

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/file.h"
#include "formats/onnx/wire.h"

namespace mindspore::onnx {

/// Abseil's own hash is about twice as fast as the standard one, which it would use for a `std::string_view`.
struct NameHash {
  size_t operator()(std::string_view name) const {
    return absl::Hash<absl::string_view>()(absl::string_view(name.data(), name.size()));
  }
};

/// The version of each domain that a model or a function imports. The default domain's name is empty.
using Opsets = std::map<std::string, int64_t, std::less<>>;
/// Adds an encoded entry of `opset_import`.
void ReadOpset(std::string_view bytes, Opsets &opsets);

struct ModelView {
  int64_t ir_version = 0;
  Opsets opsets;
  std::string_view graph;
  /// Encoded entries.
  std::vector<std::string_view> metadata;
  std::vector<std::string_view> functions;
};
ModelView ReadModel(std::string_view bytes);

/// Each list holds encoded messages.
struct GraphView {
  std::string_view name;
  std::vector<std::string_view> nodes;
  std::vector<std::string_view> initializers;
  std::vector<std::string_view> sparse_initializers;
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  std::vector<std::string_view> value_infos;
};
GraphView ReadGraph(std::string_view bytes, const formats::SharedBytes &file);

struct NodeView {
  using List = absl::InlinedVector<std::string_view, 6>;

  std::string_view name;
  std::string_view op_type;
  std::string_view domain;
  /// Tells apart functions of one name.
  std::string_view overload;
  List inputs;
  List outputs;
  List attributes;
  /// The stretch of bytes that holds the op type, the domain and all attributes. Nodes that agree in it apply the same
  /// op.
  std::string_view signature;

  bool in_default_domain() const { return domain.empty() || domain == "ai.onnx"; }
  /// The node's name, or else that of its first output.
  std::string_view Where() const;
};
NodeView ReadNode(std::string_view bytes);

struct AttributeView {
  std::string_view name;
  /// Inside a function, the attribute of the call that this one stands for.
  std::string_view reference;
  proto::Attribute::Kind kind = proto::Attribute::UNDEFINED;
  int64_t integer = 0;
  float real = 0;
  /// A string, or an encoded tensor or graph.
  std::string_view bytes;
  std::vector<int64_t> integers;
  std::vector<float> reals;
  std::vector<std::string> strings;
};
AttributeView ReadAttribute(std::string_view bytes);

}  // namespace mindspore::onnx
