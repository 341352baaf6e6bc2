#pragma once

// The functions that a model defines for itself.

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include <deque>
#include <memory>
#include <optional>
#include <tuple>

#include "formats/onnx/operator_mapper.h"

namespace mindspore::onnx {

/// How deep sub-graphs and calls may lie within each other.
constexpr size_t kMaxNesting = 32;

struct Function {
  /// What a call amounts to with all calls inside it expanded.
  struct Extent {
    size_t nodes = 0;
    size_t bytes = 0;
    size_t depth = 0;
  };

  std::string_view bytes;
  std::string_view name;
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  std::vector<std::string_view> nodes;
  /// Each attribute's encoded default, which is empty if it has none.
  absl::flat_hash_map<std::string_view, std::string_view> attributes;
  /// For the function's own opsets.
  std::unique_ptr<OperatorMapper> mapper;
  bool is_defined_twice = false;
  std::optional<Extent> extent;
};

/// One use of a function.
struct Call {
  const Function *function = nullptr;
  /// What the names of the nodes inside start with.
  std::string prefix;
  /// The encoded attributes that the call gives, or that have a default.
  absl::flat_hash_map<std::string_view, std::string_view> attributes;
  absl::flat_hash_set<std::string_view> absent_inputs;
};

class FunctionLibrary {
 public:
  FunctionLibrary(const ModelView &model, const SourcePtr &source);

  /// The file, together with the nodes that `Specialized` writes.
  const SourcePtr &source() const { return source_; }
  bool saw_external_data() const;

  /// The function that `node` calls, or null.
  Function *Find(const NodeView &node);
  /// Throws ValueError if `node` does not fit the function, which is recursive, or the model grows past its limit.
  Call Enter(Function &function, const NodeView &node, std::string_view where, bool is_outermost);
  /// A node of a function, with the attributes of `call` and without the inputs that it leaves out.
  NodeView Specialized(std::string_view node, const Call &call);

 private:
  using Key = std::tuple<std::string_view, std::string_view, std::string_view>;

  void Add(std::string_view bytes, const Opsets &of_model);
  const Function::Extent &Measure(Function &function, std::vector<const Function *> &callers, size_t depth);
  void Measure(std::span<const std::string_view> nodes, std::vector<const Function *> &callers, size_t depth,
               size_t level, Function::Extent &total);

  std::shared_ptr<std::deque<std::string>> written_ = std::make_shared<std::deque<std::string>>();
  size_t written_bytes_ = 0;
  SourcePtr source_;
  absl::node_hash_map<Key, Function> functions_;
  Function::Extent expanded_;
};

}  // namespace mindspore::onnx
