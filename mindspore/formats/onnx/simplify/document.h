#pragma once

// An ONNX model in a form that can be edited. What no pass looks at stays encoded, and weights stay in their files.
// A name stands for the same value through all edits, so what is known about it never goes stale.

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/functional/function_ref.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/onnx/stated_requirements.h"

namespace mindspore::onnx::simplify {

using Names = std::vector<std::string>;
using NameSet = absl::flat_hash_set<std::string>;
using Renaming = absl::flat_hash_map<std::string, std::string>;
using Ints = std::vector<int64_t>;

/// Before it, a Constant node holds only floats.
constexpr int64_t kFirstOpsetWithAnyConstant = 9;

struct Graph;

struct Attribute {
  std::string name;
  /// All fields but the graphs.
  std::string encoded;
  std::vector<std::shared_ptr<Graph>> graphs;
  int graph_field = 0;
};
Attribute IntAttribute(const std::string &name, int64_t value);
Attribute IntsAttribute(const std::string &name, const Ints &values);
Attribute FloatAttribute(const std::string &name, float value);

struct Node {
  /// Empty once the node is erased.
  std::string op;
  Names inputs;
  Names outputs;
  std::vector<Attribute> attributes;
  bool is_standard = true;
  /// Some attribute is that of a function's call, so what the node does is not known.
  bool has_references = false;
  /// Its name, domain, doc string and metadata.
  std::string other_fields;

  bool Is(std::string_view type) const { return IsAny({type}); }
  bool IsAny(std::initializer_list<std::string_view> types) const;
  bool Has(size_t input) const { return input < inputs.size() && !inputs[input].empty(); }
  std::optional<AttributeView> Find(std::string_view name) const;
  int64_t Int(std::string_view name, int64_t otherwise) const;
  float Float(std::string_view name, float otherwise) const;
  void Set(Attribute attribute);
  std::vector<Graph *> Subgraphs() const;
  /// Whether it is an operator whose sub-graphs primir checks.
  bool IsControlFlow() const;
  void Erase() { *this = {}; }
};

/// An initializer, the value of a Constant node, or the result of folding.
struct Weight {
  tensor::TensorPtr values;
  /// The tensor as the file has it; empty for a new one.
  std::string_view encoded;
  bool is_initializer = false;
  bool is_external = false;
  /// A caller may give other values.
  bool is_default = false;
};

/// What holds for a tensor in every run that succeeds.
struct Type {
  TypeId dtype = kTypeUnknown;
  std::optional<DimVector> dims;
  /// Only for integers and bools.
  std::optional<DimVector> elements;
};

/// A graph or the body of a function. Its nodes are sorted, and none of its names hides an outer one.
struct Graph {
  std::vector<Node> nodes;
  std::map<std::string, Weight> weights;
  std::vector<proto::ValueInfo> inputs;
  std::vector<proto::ValueInfo> outputs;
  std::vector<proto::ValueInfo> value_infos;
  /// Values that `other_fields` define, such as sparse initializers, or refer to.
  Names fixed_names;
  std::string name;
  std::string other_fields;
  /// Of the default domain.
  int64_t opset = 0;
  /// Whether the checker has followed every way into it and found no fault. Only then it has types.
  bool is_checked = false;
  /// Also for the outer values that it uses.
  absl::flat_hash_map<std::string, Type> types;

  Names Defined() const;
};

struct Document {
  SourcePtr source;
  ModelView view;
  Graph main;
  std::vector<Graph> functions;
  /// How many graphs define each name.
  absl::flat_hash_map<std::string, int> definitions;
  absl::flat_hash_map<std::string, int> last_suffixes;

  /// What takes the place of the requirements in the file's metadata.
  std::optional<Metadata> requirements;
  /// Of the weights that were in other files.
  size_t external_bytes = 0;

  /// The main graph and the functions.
  std::vector<Graph *> Bodies();
  /// New weights are held in memory, and those of a sub-graph in the model itself, whose size is limited.
  bool MayRewrite(const Weight &weight) const;
  std::string NewName(const std::string &stem);
};

/// Throws Malformed, and ValueError for a cycle or a faulty tensor.
Document ReadDocument(SourcePtr source);

/// Visits each name that the node or a graph inside it reads.
void ForEachUse(const Node &node, absl::FunctionRef<void(const std::string &)> visit);
/// Renames definitions and uses, also in the graphs inside.
void Rename(Graph &graph, const Renaming &renaming);
void ForEachGraph(Graph &graph, absl::FunctionRef<void(Graph &)> visit);
/// Also visits the functions.
void ForEachGraph(Document &document, absl::FunctionRef<void(Graph &)> visit);

}  // namespace mindspore::onnx::simplify
