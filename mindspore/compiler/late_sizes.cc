#include "compiler/late_sizes.h"

#include <absl/container/flat_hash_map.h>

#include "abstract/containers.h"
#include "compiler/formula_constant.h"

namespace mindspore::compiler {
namespace {

class LateNamer {
 public:
  LateNamer(symbolic::Context &context, const symbolic::Facts &facts, LateSizes &sizes,
            absl::flat_hash_set<Dim> &symbols)
      : context_(context), facts_(facts), sizes_(sizes), symbols_(symbols) {}

  AbstractBasePtr Named(const AbstractBasePtr &type) {
    if (const auto *items = type->as<abstract::AbstractSequence>()) {
      AbstractBasePtrList named;
      named.reserve(items->size());
      for (const AbstractBasePtr &item : items->elements()) named.push_back(Named(item));
      return items->WithElements(std::move(named));
    }
    const auto *tensor = type->as<abstract::AbstractTensor>();
    const AbstractBasePtr named = tensor != nullptr && MentionsData(*tensor) ? NamedTensor(*tensor) : type;
    if (tensor != nullptr || type->isa<abstract::AbstractContainer>()) ++tensors_;
    return named;
  }

 private:
  AbstractBasePtr NamedTensor(const abstract::AbstractTensor &tensor) {
    DimVector dims(tensor.dims().begin(), tensor.dims().end());
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      if (!dims[axis].depends_on_data()) continue;
      const auto [entry, is_new] = names_.try_emplace(dims[axis]);
      if (is_new) {
        const symbolic::Interval range = facts_.Range(dims[axis]);
        const std::string name = context_.UnusedName("found" + std::to_string(symbols_.size()));
        entry->second = context_.Symbol(name, {std::max<int64_t>(range.lo, 0), std::max<int64_t>(range.hi, 0)});
        symbols_.insert(entry->second);
        sizes_.each.push_back({name, tensors_, axis});
      }
      dims[axis] = entry->second;
    }
    return std::make_shared<abstract::AbstractTensor>(tensor.dtype(), abstract::Shape(dims));
  }

  symbolic::Context &context_;
  const symbolic::Facts &facts_;
  LateSizes &sizes_;
  absl::flat_hash_set<Dim> &symbols_;
  absl::flat_hash_map<Dim, Dim> names_;
  size_t tensors_ = 0;
};

}  // namespace

const LateSizes *LateSizes::Of(const CNode &node, const std::string &key) {
  const auto found = node.attrs().find(key);
  return found != node.attrs().end() ? found->second->as<LateSizes>() : nullptr;
}

bool MentionsData(const abstract::AbstractBase &type) {
  if (type.context() == nullptr) return false;
  if (const auto *items = type.as<abstract::AbstractSequence>()) {
    return std::ranges::any_of(items->elements(), [](const AbstractBasePtr &item) { return MentionsData(*item); });
  }
  const auto *tensor = type.as<abstract::AbstractTensor>();
  return tensor != nullptr && (std::ranges::any_of(tensor->dims(), &Dim::depends_on_data) ||
                               (tensor->contents() != nullptr && !FollowsFromSizes(*tensor)));
}

AbstractBasePtr WithLateSizes(const AbstractBasePtr &type, symbolic::Context &context, const symbolic::Facts &facts,
                              LateSizes &sizes, absl::flat_hash_set<Dim> &symbols) {
  return LateNamer(context, facts, sizes, symbols).Named(type);
}

}  // namespace mindspore::compiler
