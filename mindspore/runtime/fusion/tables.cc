#include "runtime/cpu/families.h"
#include "runtime/fusion/passes.h"

namespace mindspore::runtime {
namespace {

using kernels::Array;
using kernels::Call;

/// A smaller table is not worth a mapping of its own.
constexpr size_t kMinTableBytes = 4 << 20;

struct Table {
  tensor::TensorPtr weight;
  tensor::Tensor::Stored stored;
  uint64_t version;
  std::shared_ptr<const ops::BoundOp> gather;
};

class LookupRunner final : public kernels::Kernel {
 public:
  LookupRunner(Call call, Table table) : Kernel(std::move(call)), table_(std::move(table)) {}

 private:
  void Run() const override {
    const Call &c = call();
    if (c.Out().size() == 0) return;
    const ShapeVector &shape = table_.weight->shape();
    const Array rows = table_.weight->version() != table_.version
                         ? Array::FromTensor(table_.weight)
                         : Array::View(kNumberTypeFloat32, const_cast<char *>(table_.stored.part.data()), shape,
                                       kernels::Extents{shape[1], 1});
    PortableKernel({table_.gather, {&rows, &c.In(0), &c.In(1)}, c.outputs, {}, c.environment})->execute();
  }

  Table table_;
};

}  // namespace

void LeaveTablesInFiles(GraphView &graph) {
  if (graph.MayAssign()) return;
  for (const CNodePtr &node : graph.nodes()) {
    const tensor::TensorPtr weight = graph.Free(node, "Gather") != nullptr ? WeightOf(node->input(1)) : nullptr;
    if (weight == nullptr || weight->shape().size() != 2 || weight->Size() < kMinTableBytes || node->size() != 4)
      continue;
    const Table table{weight, weight->Open(), weight->version(), kernels::Bind(*node->primitive())};
    // Tools overwrite a model's own file in place, which would pull it from under a mapping.
    if (!table.stored.is_external || reinterpret_cast<uintptr_t>(table.stored.part.data()) % sizeof(float) != 0)
      continue;
    const kernels::KernelDef kernel{
      .make = [table](Call call) { return std::make_unique<LookupRunner>(std::move(call), table); }};
    graph.Replace(node, {node}, std::make_shared<FusedOp>("Lookup", kernel), {node->input(2), node->input(3)});
  }
}

}  // namespace mindspore::runtime
