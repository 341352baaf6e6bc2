#include "compiler/labels.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "compiler/passes/rewriter.h"
#include "symbolic/context.h"
#include "utils/text.h"

namespace mindspore::compiler {

bool LabelsRelateSizes(const FuncGraph &graph) {
  absl::flat_hash_set<Dim> seen;
  for (const AnfNodePtr &input : graph.get_inputs()) {
    const abstract::AbstractTensor *type = TensorTypeOf(*input);
    for (const Dim size : type != nullptr ? type->dims() : DimSpan()) {
      if (!size.is_static() && (!size.is_symbol() || !seen.insert(size).second)) return true;
    }
  }
  return false;
}

void LoosenLabels(const FuncGraph &graph, std::span<const std::vector<int64_t>> shapes) {
  const AnfNodePtrList inputs = graph.get_inputs();
  const symbolic::ContextPtr context = symbolic::Context::Create();
  // The former types own the labels.
  AbstractBasePtrList former;
  for (const AnfNodePtr &input : inputs) {
    former.emplace_back(input->abstract())->MapDims([&](Dim size) {
      for (const Dim symbol : size.Symbols()) context->Reserve(symbol.ToString());
      return size;
    });
  }
  absl::flat_hash_map<std::pair<Dim, int64_t>, Dim> symbols;
  absl::flat_hash_set<Dim> kept;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto *type = former[i]->as<abstract::AbstractTensor>();
    if (type == nullptr || !type->has_rank()) continue;
    DimVector dims(type->dims().begin(), type->dims().end());
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      const Dim label = dims[axis];
      if (label.is_static()) continue;
      const auto [entry, is_new] = symbols.try_emplace({label, shapes[i][axis]});
      if (is_new) {
        const bool keeps_name = label.is_symbol() && kept.insert(label).second;
        entry->second = context->Symbol(
          keeps_name ? label.ToString()
                     : context->UnusedName(fmt::format("{}_dim{}", inputs[i]->fullname_with_scope(), axis)));
      }
      dims[axis] = entry->second;
    }
    inputs[i]->set_abstract(std::make_shared<abstract::AbstractTensor>(type->dtype(), abstract::Shape(dims)));
  }
}

}  // namespace mindspore::compiler
