#include "ops/registry.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <deque>
#include <mutex>
#include <shared_mutex>

#include "ops/backward_ops.h"
#include "ops/builtin_ops.h"
#include "ops/signature.h"
#include "utils/text.h"

namespace mindspore::ops {
namespace {

class Table {
 public:
  Table() = default;
  explicit Table(std::vector<OpDef> ops) {
    for (OpDef &op : ops) Add(std::move(op));
  }

  const OpDef &Add(OpDef op) {
    const OpDef &stored = ops_.emplace_back(std::move(op));
    by_name_.emplace(stored.name, &stored);
    for (const std::string &synonym : stored.synonyms) by_name_.emplace(synonym, &stored);
    return stored;
  }

  const OpDef *Find(std::string_view name) const {
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? nullptr : found->second;
  }

  const std::deque<OpDef> &ops() const { return ops_; }

 private:
  std::deque<OpDef> ops_;
  absl::flat_hash_map<std::string_view, const OpDef *> by_name_;
};

/// Never changes, so looking up a built-in op takes no lock.
const Table &Builtin() {
  static const Table kTable(BuiltinOps());
  return kTable;
}

/// The backward ops are derived when the first is asked for.
const OpDef *FindBuiltin(std::string_view name) {
  if (!name.ends_with("_bp")) return Builtin().Find(name);
  static const Table kBackward(DeriveBackwardOps(Builtin().ops()));
  return kBackward.Find(name);
}

struct UserOps {
  std::shared_mutex mutex;
  Table table;
};

UserOps &Registered() {
  static UserOps ops;
  return ops;
}

}  // namespace

const AttrDef *OpDef::FindAttr(std::string_view attr_name) const {
  const auto found = std::ranges::find(attrs, attr_name, &AttrDef::name);
  return found == attrs.end() ? nullptr : &*found;
}

const OpDef *FindOp(std::string_view name) {
  const OpDef *op = FindBuiltin(name);
  return op != nullptr ? op : FindRegisteredOp(name);
}

const OpDef *FindRegisteredOp(std::string_view name) {
  const std::shared_lock lock(Registered().mutex);
  return Registered().table.Find(name);
}

const OpDef &RegisterOp(OpDef op) {
  CheckDeclaration(op);
  const std::unique_lock lock(Registered().mutex);
  std::vector<std::string> names = op.synonyms;
  names.push_back(op.name);
  for (const std::string &name : names) {
    if (FindBuiltin(name) != nullptr || Registered().table.Find(name) != nullptr) {
      throw UsageError(fmt::format("there is already an op called {}", Escaped(name)));
    }
  }
  return Registered().table.Add(std::move(op));
}

const std::deque<OpDef> &DeclaredOps() { return Builtin().ops(); }

std::vector<std::string_view> NamesOfKind(OpKind kind) {
  std::vector<std::string_view> names;
  for (const OpDef &op : DeclaredOps()) {
    if (op.kind == kind) names.push_back(op.name);
  }
  return names;
}

std::vector<const OpDef *> AllOps() {
  std::vector<const OpDef *> all;
  for (const OpDef &op : Builtin().ops()) all.push_back(&op);
  const std::shared_lock lock(Registered().mutex);
  for (const OpDef &op : Registered().table.ops()) all.push_back(&op);
  std::ranges::sort(all, {}, &OpDef::name);
  return all;
}

}  // namespace mindspore::ops
