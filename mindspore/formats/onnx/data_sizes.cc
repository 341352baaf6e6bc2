#include "formats/onnx/data_sizes.h"

#include <absl/container/flat_hash_set.h>

#include "formats/onnx/operator_mapper.h"
#include "ops/primitive_c.h"
#include "utils/text.h"

namespace mindspore::onnx {
namespace {

class DataSizeFinder {
 public:
  explicit DataSizeFinder(const ImportedModel &model)
      : model_(model), given_(model.input_types->UnusedBindings()), unmatched_(given_) {}

  std::vector<DataSize> Run() && {
    if (given_.empty()) return {};
    for (const ImportedGraph::Value &value : model_.main.values) FindSymbols(value.name);
    for (const auto *declarations : {&model_.main.outputs, &model_.main.value_infos}) {
      for (const proto::ValueInfo &declared : *declarations) FindLabels(declared);
    }
    if (unmatched_.empty()) return std::move(found_);
    const std::string &name = unmatched_.begin()->first;
    if (!model_.input_types->context()->FindSymbol(name)) model_.input_types->RefuseBinding(name);
    throw UsageError(
      fmt::format("cannot bind {}: no value of the main graph has a size that it decides alone", Escaped(name)));
  }

 private:
  DimSpan DimsOf(std::string_view value) const {
    const abstract::AbstractTensor *type = model_.main.TypeOf(value);
    return type != nullptr ? type->dims() : DimSpan();
  }

  void FindSymbols(std::string_view value) {
    const DimSpan dims = DimsOf(value);
    for (int64_t axis = 0; axis < std::ssize(dims); ++axis) {
      const std::optional<int64_t> size = dims[axis].depends_on_data() ? dims[axis].Evaluate(given_) : std::nullopt;
      if (!size || !seen_.insert(dims[axis]).second) continue;
      const std::string binding = JoinText(dims[axis].Symbols(), ", ", [this](Dim x) { return Matched(x.ToString()); });
      found_.push_back({std::string(value), axis, *size, binding});
    }
  }

  void FindLabels(const proto::ValueInfo &declared) {
    const DimSpan dims = DimsOf(declared.name());
    const proto::Shape &shape = declared.type().tensor_type().shape();
    for (int axis = 0; axis < shape.dim_size() && shape.dim_size() == std::ssize(dims); ++axis) {
      const std::string &label = shape.dim(axis).dim_param();
      // Labels are hints, so only the first axis counts.
      if (!unmatched_.contains(label) || !dims[axis].depends_on_data()) continue;
      found_.push_back({declared.name(), axis, given_.at(label), Matched(label)});
    }
  }

  std::string Matched(const std::string &name) {
    unmatched_.erase(name);
    return fmt::format("{}={}", Escaped(name), given_.at(name));
  }

  const ImportedModel &model_;
  const symbolic::Bindings given_;
  symbolic::Bindings unmatched_;
  absl::flat_hash_set<Dim> seen_;
  std::vector<DataSize> found_;
};

}  // namespace

std::vector<DataSize> FindDataSizes(const ImportedModel &model) { return DataSizeFinder(model).Run(); }

void RequireDataSizes(const ImportedGraph &graph, const std::vector<DataSize> &sizes) {
  for (const DataSize &wanted : sizes) {
    const auto apply = [&](std::string_view op, const AnfNodePtrList &operands, const AttrMap &attrs) {
      const auto primitive = std::make_shared<ops::PrimitiveC>(op);
      primitive->SetAttrs(attrs).set_written_name("Require");
      const CNodePtr node = graph.graph->NewCNode(primitive, operands);
      node->set_fullname_with_scope(wanted.binding);
      return node;
    };
    const AnfNodePtr size = apply("onnx.Shape", {graph.values[graph.by_name.at(wanted.value)].node},
                                  {{"start", MakeValue(wanted.axis)}, {"end", MakeValue(wanted.axis + 1)}});
    const std::string message =
      fmt::format("axis {} of '{}' must have the size {}", wanted.axis, Escaped(wanted.value), wanted.size);
    apply("Require", {apply("Sub", {size, OperatorMapper::Index(wanted.size)}, {})},
          {{"relations", MakeValue(std::vector<std::string>{"=="})}, {"message", MakeValue(message)}});
  }
}

}  // namespace mindspore::onnx
