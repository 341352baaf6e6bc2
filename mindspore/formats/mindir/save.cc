#include "formats/mindir/save.h"

#include <utility>

#include "compiler/lower.h"
#include "formats/mindir/dtypes.h"
#include "formats/mindir/graph_checksum.h"
#include "formats/mindir/lowering/lower.h"
#include "formats/mindir/model_file.h"
#include "formats/mindir/parameter_table.h"
#include "formats/mindir/record.h"
#include "formats/weight_file.h"
#include "utils/text.h"

namespace mindspore::mindir {
namespace {

using formats::Encoded;
using proto::Attribute;

void WriteTensorType(TypeId dtype, const ShapeVector &shape, proto::Tensor &out) {
  out.set_data_type(ToMindirDType(dtype));
  for (const int64_t size : shape) out.add_dims(size);
}

/// A dtype that MindIR lacks goes as bytes, so that the record can still share it.
void WriteStoredType(const tensor::Tensor &tensor, proto::Tensor &out) {
  if (ToMindirDType(tensor.data_type()) != 0 && DTypeBits(tensor.data_type()) >= 8) {
    return WriteTensorType(tensor.data_type(), tensor.shape(), out);
  }
  WriteTensorType(kNumberTypeUInt8, {static_cast<int64_t>(tensor.Size())}, out);
}

void WriteType(const abstract::AbstractBase &type, Attribute &out) {
  if (const auto *tensor = type.as<abstract::AbstractTensor>()) {
    out.set_type(Attribute::TENSORS);
    WriteTensorType(tensor->dtype(), tensor->shape()->shape(), *out.add_tensors());
  } else if (const auto *scalar = type.as<abstract::AbstractScalar>()) {
    out.set_type(Attribute::SCALAR);
    WriteTensorType(scalar->dtype(), {0}, *out.add_tensors());
  } else if (const auto *items = type.as<abstract::AbstractSequence>()) {
    out.set_type(Attribute::TUPLE);
    for (const AbstractBasePtr &item : items->elements()) WriteType(*item, *out.add_values());
  } else {
    out.set_type(type.isa<abstract::AbstractUMonad>()    ? Attribute::UMONAD
                 : type.isa<abstract::AbstractIOMonad>() ? Attribute::IOMONAD
                                                         : Attribute::NONE);
  }
}

/// A number in a tuple uses the repeated fields.
void WriteValue(const ValuePtr &value, Attribute &out, bool is_item = false) {
  if (value->isa<BoolImm>() || value->isa<Int32Imm>() || value->isa<Int64Imm>()) {
    out.set_type(value->isa<BoolImm>() ? Attribute::BOOL : Attribute::INT64);
    const int64_t number = value->isa<BoolImm>() ? int64_t{GetValue<bool>(value)} : GetValue<int64_t>(value);
    is_item ? out.add_ints(number) : out.set_i(number);
  } else if (value->isa<FP32Imm>()) {
    out.set_type(Attribute::FLOAT);
    is_item ? out.add_floats(GetValue<float>(value)) : out.set_f(GetValue<float>(value));
  } else if (value->isa<FP64Imm>()) {
    out.set_type(Attribute::DOUBLE);
    is_item ? out.add_doubles(GetValue<double>(value)) : out.set_d(GetValue<double>(value));
  } else if (const auto *text = value->as<StringImm>()) {
    out.set_type(Attribute::STRING);
    is_item ? out.add_strings(text->value()) : out.set_s(text->value());
  } else if (const auto *items = value->as<ValueSequence>()) {
    out.set_type(Attribute::TUPLE);
    for (const ValuePtr &item : items->value()) WriteValue(item, *out.add_values(), true);
  } else if (const tensor::Tensor *tensor = value->as<tensor::Tensor>()) {
    out.set_type(Attribute::TENSORS);
    proto::Tensor &stored = *out.add_tensors();
    stored.set_name("value0");
    WriteStoredType(*tensor, stored);
    stored.mutable_raw_data()->assign(static_cast<const char *>(tensor->data_c()), tensor->Size());
  } else {
    out.set_type(value->isa<UMonad>()    ? Attribute::UMONAD
                 : value->isa<IOMonad>() ? Attribute::IOMONAD
                                         : Attribute::NONE);
  }
}

/// Writes the graphs of a program, but for the parameters, which it only adds to their table.
class ProgramWriter {
 public:
  ProgramWriter(proto::Model &model, ParameterTable &parameters) : model_(model), parameters_(parameters) {}

  /// `inputs` has the names of the main graph's inputs, and is empty for a function.
  void WriteGraph(const FuncGraph &graph, std::string_view name, const std::vector<std::string> &inputs,
                  proto::Graph &out) {
    out.set_name(std::string(name));
    names_.clear();
    constants_.clear();
    for (size_t i = 0; const AnfNodePtr &input : graph.get_inputs()) {
      proto::ValueInfo &info = *out.add_input();
      info.set_name(names_[input.get()] = i < inputs.size() ? inputs[i] : fmt::format("{}:input{}", name, i));
      WriteInfo(*input->abstract(), info);
      ++i;
    }
    for (const AnfNodePtr &node : TopoSort(graph.output())) {
      if (const auto *application = node->as<CNode>()) WriteApplication(*application, out);
    }
    const std::string result = NameOf(graph.output(), out);
    proto::ValueInfo &output = *out.add_output();
    output.set_name(result);
    WriteInfo(*graph.output()->abstract(), output);
  }

 private:
  static void WriteInfo(const abstract::AbstractBase &type, proto::ValueInfo &out) {
    const auto *tensor = type.as<abstract::AbstractTensor>();
    if (tensor == nullptr) return WriteType(type, *out.mutable_attr_info());
    WriteTensorType(tensor->dtype(), tensor->shape()->shape(), *out.add_tensor());
  }

  /// Nothing else has a name that starts like these.
  proto::Node &AddNode(proto::Graph &graph) {
    proto::Node &node = *graph.add_node();
    node.set_name(fmt::format("node{}", ++node_count_));
    node.add_output(node.name());
    return node;
  }

  std::string NameOf(const AnfNodePtr &node, proto::Graph &graph) {
    if (const auto found = names_.find(node.get()); found != names_.end()) return found->second;
    if (const auto *weight = node->as<Parameter>()) {
      return parameters_.NameOf(weight->default_param()->cast<tensor::TensorPtr>(), weight->name());
    }
    const ValuePtr value = GetValueNode(node);
    if (value->isa<FunctionName>()) return value->ToString();
    if (const auto tensor = value->cast<tensor::TensorPtr>(); tensor && tensor->Size() > ParameterTable::kSmallTensor) {
      return parameters_.NameOf(tensor);
    }
    Attribute attribute;
    attribute.set_name("value");
    WriteValue(value, attribute);
    std::string &name = constants_[attribute.SerializeAsString()];
    if (name.empty()) {
      proto::Node &constant = AddNode(graph);
      constant.set_op_type("Constant");
      *constant.add_attribute() = std::move(attribute);
      name = constant.name();
    }
    return name;
  }

  /// MindSpore writes what it infers into a primitive's attributes, so each node gets one of its own.
  std::string AddPrimitive(const Primitive &primitive) {
    proto::Primitive &out = *model_.add_primitives();
    out.set_name(fmt::format("{}:{}", primitive.name(), model_.primitives_size()));
    out.set_op_type(primitive.name());
    for (const auto &[key, value] : primitive.attrs()) {
      Attribute &attribute = *out.add_attribute();
      attribute.set_name(key);
      WriteValue(value, attribute);
    }
    return out.name();
  }

  void WriteApplication(const CNode &node, proto::Graph &graph) {
    const Primitive *primitive = node.primitive();
    const std::string callee = primitive != nullptr ? AddPrimitive(*primitive) : NameOf(node.input(0), graph);
    std::vector<std::string> operands;
    for (const AnfNodePtr &operand : std::span(node.inputs()).subspan(1)) operands.push_back(NameOf(operand, graph));

    proto::Node &out = AddNode(graph);
    names_[&node] = out.name();
    out.set_op_type("REF::" + callee);
    for (const std::string &operand : operands) out.add_input(operand);
    const std::string &scope = node.fullname_with_scope();
    out.set_domain(fmt::format("{}/{}-op{}", scope.empty() ? "Default" : scope,
                               primitive != nullptr ? primitive->name() : "call", node_count_));
    Attribute &type = *out.add_attribute();
    type.set_name("shape");
    if (node.abstract() != nullptr) return WriteType(*node.abstract(), type);
    // A Switch gives one of the functions after its condition.
    type.set_type(Attribute::UNIONFUNCCLOSURE);
    for (const std::string &function : std::span(operands).subspan(1)) {
      Attribute &choice = *type.add_values();
      choice.set_type(Attribute::FUNCGRAPHCLOSURE);
      choice.set_s(function);
    }
  }

  proto::Model &model_;
  ParameterTable &parameters_;
  size_t node_count_ = 0;
  // Of the graph being written.
  absl::flat_hash_map<const AnfNode *, std::string> names_;
  absl::flat_hash_map<std::string, std::string> constants_;
};

proto::Model Header() {
  proto::Model model;
  // MindSpore's loader warns of any other major number.
  model.set_ir_version("1.0.0");
  model.set_producer_name("primir");
  // The last release that wrote version 1 of the format.
  model.set_model_version("2.2.0");
  model.set_little_endian(true);
  model.set_mind_ir_version(1);
  return model;
}

/// The graph comes last, so that a file that is cut anywhere is seen to be so. `external` may be null.
Encoded Assemble(const std::string &front, const std::string &nodes, const ParameterTable &parameters,
                 formats::WeightFile *external) {
  const auto goes_outside = [&](const tensor::TensorPtr &tensor) {
    return external != nullptr && tensor->Size() > ParameterTable::kSmallTensor;
  };
  for (const auto &[name, tensor] : parameters.entries()) {
    if (goes_outside(tensor)) external->Add(tensor);
  }
  const std::string location = external != nullptr ? external->Write() : "";
  Encoded graph(nodes);
  for (const auto &[name, tensor] : parameters.entries()) {
    proto::Tensor stored;
    stored.set_name(name);
    stored.set_ref_key(std::string(UserName(name)));
    WriteStoredType(*tensor, stored);
    if (goes_outside(tensor)) {
      stored.mutable_external_data()->set_location(location);
      stored.mutable_external_data()->set_offset(static_cast<int64_t>(external->Add(tensor)));
      stored.mutable_external_data()->set_length(static_cast<int64_t>(tensor->Size()));
    }
    Encoded parameter(stored.SerializeAsString());
    if (!goes_outside(tensor)) parameter.AddField(proto::Tensor::kRawDataFieldNumber, tensor);
    graph.AddField(proto::Graph::kParameterFieldNumber, std::move(parameter));
  }
  Encoded model(front);
  model.AddField(proto::Model::kGraphFieldNumber, std::move(graph));
  return model;
}

}  // namespace

std::vector<compiler::Diagnostic> Save(const FuncGraphPtr &graph, const compiler::Report &report,
                                       const std::filesystem::path &path, const formats::SaveOptions &options) {
  MS_EXCEPTION_IF_NULL(graph);
  report.ThrowIfFaulty();
  compiler::RefuseIfOnlyChecked(*graph);
  ParameterTable parameters;
  std::vector<std::string> inputs;
  for (const AnfNodePtr &input : graph->get_inputs()) inputs.push_back(parameters.Claim(input->fullname_with_scope()));
  proto::Model model = Header();
  WrittenRecord record = WriteRecord(graph, report, parameters);
  model.set_primir_record_version(record.version);
  model.set_primir_record(std::move(record.bytes));

  Program program = LowerToMindSpore(graph);
  ProgramWriter writer(model, parameters);
  proto::Graph main;
  writer.WriteGraph(*program.main, kMainGraph, inputs, main);
  for (const FuncGraphPtr &function : program.functions) {
    if (function->output() != nullptr) writer.WriteGraph(*function, function->name(), {}, *model.add_functions());
  }

  model.set_primir_graph_checksum(GraphChecksum(model, main));

  // MindSpore's files of weights start with 64 bytes, of which the first says that they are little-endian.
  std::string header(64, '\0');
  header[0] = 1;
  formats::WeightFile file(path, options, std::move(header));
  const std::string front = model.SerializeAsString();
  const std::string nodes = main.SerializeAsString();
  Encoded encoded = Assemble(front, nodes, parameters, nullptr);
  if (options.external_weights || encoded.size() > formats::kMaxModelSize) {
    encoded = Assemble(front, nodes, parameters, &file);
  }
  file.Commit(encoded);
  return std::move(program.warnings);
}

}  // namespace mindspore::mindir
