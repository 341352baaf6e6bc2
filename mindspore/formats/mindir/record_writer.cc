#include <absl/container/flat_hash_set.h>

#include <utility>

#include "compiler/check.h"
#include "compiler/findings.h"
#include "formats/mindir/parameter_table.h"
#include "formats/mindir/record.h"
#include "formats/mindir/record.pb.h"
#include "kernels/strings.h"
#include "ops/primitive_c.h"
#include "utils/text.h"

namespace mindspore::mindir {
namespace {

namespace record = ::primir::record_proto;
using abstract::AbstractTensor;

std::string NameOfDType(const Type &type) {
  const std::string_view name = DTypeName(type.type_id());
  if (!DTypeFromName(name)) throw ValueError(fmt::format("the type {} cannot be saved as a value", type));
  return std::string(name);
}

class RecordWriter {
 public:
  explicit RecordWriter(ParameterTable &parameters) : parameters_(parameters) {}

  WrittenRecord Write(const FuncGraphPtr &graph, const compiler::Report &report) && {
    record::Value model;
    WriteGraph(*graph, true, *model.mutable_graph());
    *record_.add_values() = std::move(model);
    for (const compiler::NamedType &output : report.outputs) record_.add_output_names(output.name);
    for (const compiler::Requirement &requirement : report.requirements) {
      record::Requirement &out = *record_.add_requirements();
      out.set_condition(requirement.condition.ToString());
      out.set_op(requirement.op);
      out.set_where(requirement.where);
    }
    return {record_.SerializeAsString(), version_};
  }

 private:
  /// Equal values are stored once, so the bytes do not depend on which of them were one object.
  uint32_t Position(const ValuePtr &value) {
    if (const auto found = by_address_.find(value); found != by_address_.end()) return found->second;
    if (++depth_ > kMaxRecordDepth) throw ValueError("values or graphs are nested too deep to be saved");
    record::Value out;
    WriteValue(value, out);
    --depth_;
    // A graph keeps its identity, since its nodes hold the types of one call.
    const auto next = static_cast<uint32_t>(record_.values_size());
    const uint32_t position =
      out.has_graph() ? next : by_content_.try_emplace(out.SerializeAsString(), next).first->second;
    if (position == next) *record_.add_values() = std::move(out);
    return by_address_[value] = position;
  }

  void WriteValue(const ValuePtr &value, record::Value &out) {
    if (value->isa<None>() || value->isa<ValueAny>() || value->isa<UMonad>() || value->isa<IOMonad>()) {
      return out.set_singleton(value->ToString());
    }
    if (value->isa<BoolImm>()) return out.set_boolean(GetValue<bool>(value));
    if (value->isa<Int32Imm>()) return out.set_int32(GetValue<int32_t>(value));
    if (value->isa<Int64Imm>()) return out.set_int64(GetValue<int64_t>(value));
    if (const auto *number = value->as<FP32Imm>()) return out.set_float32(number->value());
    if (const auto *number = value->as<FP64Imm>()) return out.set_float64(number->value());
    if (const auto *text = value->as<StringImm>()) return out.set_text(text->value());
    if (const auto *type = value->as<TensorType>()) return out.set_tensor_dtype(NameOfDType(*type->element()));
    if (const auto *type = value->as<Type>()) return out.set_dtype(NameOfDType(*type));
    if (const auto tensor = value->cast<tensor::TensorPtr>()) return WriteTensor(tensor, *out.mutable_tensor());
    if (const auto *entries = value->as<ValueDictionary>()) {
      return WriteEntries(entries->value(), *out.mutable_dictionary());
    }
    if (const auto *primitive = value->as<Primitive>()) return WritePrimitive(*primitive, *out.mutable_primitive());
    if (const auto *graph = value->as<FuncGraph>()) return WriteGraph(*graph, false, *out.mutable_graph());
    const auto *items = value->as<ValueSequence>();
    if (items == nullptr) throw ValueError(fmt::format("the value {} cannot be saved", Escaped(value->ToString())));
    record::Items &list = *(value->isa<ValueList>() ? out.mutable_list() : out.mutable_tuple());
    for (const ValuePtr &item : items->value()) list.add_values(Position(item));
  }

  void WriteEntries(const auto &entries, record::Items &out) {
    for (const auto &[key, value] : entries) {
      out.add_keys(key);
      out.add_values(Position(value));
    }
  }

  void WriteTensor(const tensor::TensorPtr &tensor, record::Tensor &out, const std::string *weight = nullptr) {
    out.set_dtype(std::string(DTypeName(tensor->data_type())));
    for (const int64_t size : tensor->shape()) out.add_shape(size);
    if (tensor->data_type() == kObjectTypeString) {
      version_ = std::max(version_, kFirstVersionWithStrings);
      const kernels::Array strings = kernels::StringsOf(tensor);
      for (const auto *text : kernels::StringsIn(strings)) out.add_strings(std::string(kernels::TextOf(text)));
      return;
    }
    if (weight != nullptr) return out.set_parameter(parameters_.NameOf(tensor, *weight));
    if (tensor->Size() > ParameterTable::kSmallTensor) return out.set_parameter(parameters_.NameOf(tensor));
    out.mutable_data()->assign(static_cast<const char *>(std::as_const(*tensor).data_c()), tensor->Size());
  }

  void WritePrimitive(const Primitive &primitive, record::Primitive &out) {
    out.set_op(primitive.name());
    WriteEntries(primitive.attrs(), *out.mutable_attributes());
    if (primitive.written_name() != primitive.name()) out.set_written_name(primitive.written_name());
    if (!primitive.instance_name().empty()) out.set_instance_name(primitive.instance_name());
    const auto *bound = primitive.as<ops::PrimitiveC>();
    for (int id = 0; bound != nullptr && id < kObjectTypeUMonad; ++id) {
      const auto dtype = static_cast<TypeId>(id);
      if (DTypeName(dtype) != DTypeName(kTypeUnknown) && bound->excluded_dtypes().contains(dtype)) {
        out.add_excluded_dtypes(std::string(DTypeName(dtype)));
      }
    }
  }

  void WriteGraph(const FuncGraph &graph, bool is_main, record::Graph &out) {
    if (graph.output() == nullptr) throw ValueError(fmt::format("{} has no output", graph));
    out.set_name(graph.name());
    if (!graph.attrs().empty()) WriteEntries(graph.attrs(), *out.mutable_attributes());
    AnfNodePtrList roots = graph.parameters();
    roots.insert(roots.end(), graph.order_list().begin(), graph.order_list().end());
    roots.push_back(graph.output());
    // Sorting again without the constants puts each just before its first use, as in the graph that is read back.
    roots = TopoSort(roots);
    std::erase_if(roots, [](const AnfNodePtr &node) { return node->is_value_node(); });
    roots.push_back(graph.output());

    absl::flat_hash_map<const AnfNode *, uint32_t> positions;
    absl::flat_hash_map<std::string, uint32_t> constants;
    for (const AnfNodePtr &node : TopoSort(roots)) {
      record::Node entry;
      WritePlace(*node, entry);
      const auto next = static_cast<uint32_t>(out.nodes_size());
      uint32_t position = next;
      if (node->is_value_node()) {
        entry.set_constant(Position(GetValueNode(node)));
        position = constants.try_emplace(entry.SerializeAsString(), next).first->second;
      } else if (const auto *application = node->as<CNode>()) {
        WriteApplication(*application, positions, *entry.mutable_application());
      } else if (node->as<Parameter>()->has_default()) {
        WriteWeight(*node->as<Parameter>(), *entry.mutable_weight());
      } else {
        record::Type &type = *entry.mutable_input();
        if (is_main) WriteType(node->abstract(), type);
      }
      positions[node.get()] = position;
      if (position == next) *out.add_nodes() = std::move(entry);
    }
    out.set_output(positions.at(graph.output().get()));
  }

  void WritePlace(const AnfNode &node, record::Node &out) {
    if (!node.fullname_with_scope().empty()) out.set_name(node.fullname_with_scope());
    if (node.debug_info() == nullptr) return;
    const auto [file, is_new] = files_.try_emplace(node.debug_info()->file, record_.files_size());
    if (is_new) record_.add_files(file->first);
    out.set_file(file->second);
    out.set_line(node.debug_info()->line);
  }

  void WriteApplication(const CNode &node, const absl::flat_hash_map<const AnfNode *, uint32_t> &positions,
                        record::Application &out) {
    if (node.primitive() != nullptr && node.primitive()->name().starts_with("python.")) {
      throw ValueError(compiler::NodeTitle(node.primitive()->written_name(), node.Where()) +
                       ": an op that is defined in Python cannot be saved, since a file holds no code");
    }
    for (const AnfNodePtr &input : node.inputs()) out.add_inputs(positions.at(input.get()));
    // What a check has noted holds only for the input types of that check.
    AttrMap attrs = node.attrs();
    for (const std::string &finding : {compiler::kMadeFreshSymbol, compiler::kOnlyBranch}) attrs.erase(finding);
    std::erase_if(attrs, [](const auto &attr) { return attr.second->template isa<compiler::SubgraphConditions>(); });
    if (!attrs.empty()) WriteEntries(attrs, *out.mutable_attributes());
  }

  void WriteWeight(const Parameter &weight, record::Weight &out) {
    const auto tensor = weight.default_param()->cast<tensor::TensorPtr>();
    if (tensor == nullptr) throw ValueError(fmt::format("the weight '{}' is no tensor", Escaped(weight.name())));
    const auto [position, is_new] = weights_.try_emplace(tensor.get(), record_.values_size());
    if (is_new) WriteTensor(tensor, *record_.add_values()->mutable_tensor(), &weight.name());
    out.set_value(position->second);
    const auto *type = weight.abstract() != nullptr ? weight.abstract()->as<AbstractTensor>() : nullptr;
    if (type == nullptr) return;
    if (type->value() != nullptr) return out.set_is_constant(true);
    if (type->dtype() != tensor->data_type() || type->shape()->shape() != tensor->shape()) {
      WriteType(weight.abstract(), *out.mutable_declared());
    }
  }

  void WriteType(const AbstractBasePtr &type, record::Type &out) {
    MS_EXCEPTION_IF_NULL(type);
    if (const auto *tensor = type->as<AbstractTensor>()) {
      for (const Dim size : tensor->dims()) {
        for (const Dim symbol : size.Symbols()) WriteSymbol(symbol);
      }
      out.set_tensor(fmt::format("{}{}", DTypeName(tensor->dtype()), *tensor->shape()));
    } else if (const auto *items = type->as<abstract::AbstractSequence>()) {
      auto &sequence = *(type->isa<abstract::AbstractList>() ? out.mutable_list() : out.mutable_tuple());
      for (const AbstractBasePtr &item : items->elements()) WriteType(item, *sequence.add_items());
    } else if (type->isa<abstract::AbstractScalar>() && type->BuildValue() == kValueAny) {
      out.set_scalar(NameOfDType(*type->BuildType()));
    } else {
      out.set_value(Position(type->BuildValue()));
    }
  }

  void WriteSymbol(Dim symbol) {
    if (!symbols_.insert(symbol.ToString()).second) return;
    record::Symbol &out = *record_.add_symbols();
    out.set_name(symbol.ToString());
    const symbolic::Interval range = symbol.range();
    if (range.lo != symbolic::Interval().lo) out.set_least(range.lo);
    if (range.hi != symbolic::Interval().hi) out.set_most(range.hi);
  }

  ParameterTable &parameters_;
  record::Record record_;
  absl::flat_hash_map<ValuePtr, uint32_t> by_address_;
  absl::flat_hash_map<std::string, uint32_t> by_content_;
  absl::flat_hash_map<const tensor::Tensor *, uint32_t> weights_;
  absl::flat_hash_map<std::string, uint32_t> files_;
  absl::flat_hash_set<std::string> symbols_;
  size_t depth_ = 0;
  int64_t version_ = 1;
};

}  // namespace

WrittenRecord WriteRecord(const FuncGraphPtr &graph, const compiler::Report &report, ParameterTable &parameters) {
  return RecordWriter(parameters).Write(graph, report);
}

}  // namespace mindspore::mindir
