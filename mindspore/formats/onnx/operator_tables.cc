#include "formats/onnx/operator_tables.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <mutex>

#include "ops/builtin_ops.h"

namespace mindspore::onnx {
namespace {

struct Table {
  std::once_flag filled;
  absl::flat_hash_map<std::string_view, std::vector<OperatorForm>> by_name;

  void Add(std::vector<OperatorForm> forms) {
    for (OperatorForm &form : forms) by_name[form.name].push_back(std::move(form));
  }
};

struct UserOperators {
  std::mutex mutex;
  absl::flat_hash_map<std::string, const ops::OpDef *> by_name;
};

UserOperators &Assigned() {
  static UserOperators operators;
  return operators;
}

}  // namespace

const Domain *FindDomain(std::string_view name) {
  const auto found = std::ranges::find(Domains(), name, &Domain::name);
  return found != Domains().end() ? &*found : nullptr;
}

std::span<const OperatorForm> FormsOf(const Domain &domain, std::string_view op_type) {
  // Each is filled on first use, so that a model pays only for its own domains.
  static std::vector<Table> tables(Domains().size());
  Table &table = tables[&domain - Domains().data()];
  std::call_once(table.filled, [&] {
    if (domain.name.empty()) table.Add(OperatorForms());
    table.Add(domain.forms());
  });
  const auto found = table.by_name.find(op_type);
  return found != table.by_name.end() ? found->second : std::span<const OperatorForm>();
}

const ops::OpDef *FindUserOperator(const std::string &name) {
  const std::lock_guard lock(Assigned().mutex);
  const auto found = Assigned().by_name.find(name);
  return found != Assigned().by_name.end() ? found->second : ops::FindRegisteredOp(name);
}

void SetUserOperator(const std::string &name, const ops::OpDef &op) {
  const std::lock_guard lock(Assigned().mutex);
  Assigned().by_name[name] = &op;
}

}  // namespace mindspore::onnx
