#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <deque>
#include <string_view>
#include <vector>

#include "formats/mindir/model_file.h"

namespace mindspore::mindir::reader {

/// A graph of the file, and how it is tied to the others.
struct Function {
  const proto::Graph *graph = nullptr;
  /// The functions that it names.
  std::vector<const Function *> mentions;
  /// The call whose result it returns unchanged, if that is of functions that it names, and those.
  const proto::Node *tail_call = nullptr;
  std::vector<const Function *> tail_callees;
  /// The node that raises an exception whenever the function runs, if there is one.
  const proto::Node *raises = nullptr;
  /// Whether some chain of mentions from here comes back on itself.
  bool leads_to_cycle = true;
};
using FunctionSet = absl::flat_hash_set<const Function *>;

/// What the names of a file stand for. One namespace covers all its graphs.
class Program {
 public:
  struct Definition {
    const proto::Node *node = nullptr;
    const Function *owner = nullptr;
    /// Whether more of a tuple may be used than its first item.
    bool is_used_whole = false;
  };

  /// Throws FileError if a name is defined twice.
  explicit Program(const ModelFile &file);

  const Function &main() const { return functions_.front(); }
  size_t node_count() const { return nodes_.size(); }

  // Each gives null for another name.
  const Function *FindFunction(std::string_view name) const;
  const Definition *FindNode(std::string_view name) const;
  const proto::Primitive *PrimitiveOf(const proto::Node &node) const;

  /// The name of the node's op; empty for a call.
  std::string_view OpName(const proto::Node &node) const;
  /// The name of the graph, the node or the parameter that a call applies.
  static std::string_view Callee(const proto::Node &node);

 private:
  void Link(Function &function);
  void NoteUses(const proto::Node &node);
  const proto::Node *BehindDepends(std::string_view name) const;
  bool ResolveCallees(std::string_view name, std::vector<const Function *> &callees, int depth = 0) const;
  void FindCycles();

  std::deque<Function> functions_;
  absl::flat_hash_map<std::string_view, Function *> functions_by_name_;
  absl::flat_hash_map<std::string_view, Definition> nodes_;
  absl::flat_hash_map<std::string_view, const proto::Primitive *> primitives_;
};

/// Whether a call of `from` may lead to one of `to` without passing through `barred`.
bool MayCall(const Function &from, const Function &to, const FunctionSet &barred);
/// Whether tail calls from `from` may lead to a return or into `exits`, without passing through `barred`.
bool MayLeave(const Function &from, const FunctionSet &barred, const FunctionSet &exits);

}  // namespace mindspore::mindir::reader
