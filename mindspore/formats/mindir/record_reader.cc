#include <absl/container/flat_hash_map.h>

#include <set>
#include <utility>

#include "abstract/type_spec.h"
#include "compiler/check.h"
#include "formats/mindir/graph_checksum.h"
#include "formats/mindir/model_file.h"
#include "formats/mindir/record.h"
#include "formats/mindir/record.pb.h"
#include "kernels/strings.h"
#include "ops/primitive_c.h"
#include "ops/registry.h"
#include "utils/text.h"

namespace mindspore::mindir {
namespace {

namespace record = ::primir::record_proto;
using abstract::AbstractTensor;

TypeId DTypeCalled(const std::string &name) {
  const std::optional<TypeId> dtype = DTypeFromName(name);
  if (!dtype) throw ValueError(fmt::format("there is no dtype called '{}'", Escaped(name)));
  return *dtype;
}

template <typename List>
const auto &Earlier(const List &list, uint32_t position, std::string_view what) {
  if (position >= static_cast<size_t>(list.size())) {
    throw ValueError(fmt::format("it refers to {} {}, which is not defined before", what, position));
  }
  return list[position];
}

/// The sizes of the inputs: the record's symbols, the caller's, and the numbers that the caller binds them to.
class Sizes {
 public:
  Sizes(const record::Record &recorded, const symbolic::Bindings &bindings) : bindings_(bindings) {
    for (const record::Symbol &symbol : recorded.symbols()) {
      symbolic::Interval &range = ranges_[symbol.name()];
      if (symbol.has_least()) range.lo = symbol.least();
      if (symbol.has_most()) range.hi = symbol.most();
      if (!symbolic::IsSymbolName(symbol.name()) || range.lo > range.hi) {
        throw ValueError(fmt::format("the symbol '{}' is malformed", Escaped(symbol.name())));
      }
      context_->Reserve(symbol.name());
    }
  }

  const symbolic::ContextPtr &context() const { return context_; }

  abstract::AbstractTensorPtr Parse(std::string_view spec, std::string_view input) {
    return abstract::ParseTypeSpec(
      spec, [this](std::string_view name) { return Named(std::string(name)); },
      [&](size_t axis) { return Named(context_->UnusedName(fmt::format("{}_dim{}", input, axis))); });
  }

  void CheckBindings() const {
    for (const auto &[name, size] : bindings_) {
      if (used_.contains(name)) continue;
      throw UsageError(fmt::format("no input has a size called '{}'; the model's sizes are: {}", Escaped(name),
                                   used_.empty() ? "none" : JoinText(used_, ", ", Escaped)));
    }
  }

  /// Throws UsageError for a number that its symbol cannot be.
  void CheckRanges() const {
    for (const auto &[name, size] : bindings_) {
      const symbolic::Interval range = RangeOf(name);
      if (size < range.lo || size > range.hi) {
        throw UsageError(fmt::format("the size {} cannot be {}", Escaped(name), size));
      }
    }
  }

 private:
  symbolic::Interval RangeOf(const std::string &name) const {
    const auto found = ranges_.find(name);
    return found != ranges_.end() ? found->second : symbolic::Context::kAnySize;
  }

  Dim Named(const std::string &name) {
    used_.insert(name);
    context_->Reserve(name);
    const auto bound = bindings_.find(name);
    return bound != bindings_.end() ? Dim(bound->second) : context_->Symbol(name, RangeOf(name));
  }

  symbolic::ContextPtr context_ = symbolic::Context::Create();
  const symbolic::Bindings &bindings_;
  absl::flat_hash_map<std::string, symbolic::Interval> ranges_;
  std::set<std::string> used_;
};

/// The caller's type for each input, or null.
std::vector<const std::string *> SpecsInOrder(const std::vector<std::string> &names, const onnx::LoadOptions &options) {
  std::vector<const std::string *> specs(names.size());
  size_t next = 0;
  for (const onnx::InputSpec &spec : options.inputs) {
    const size_t i = spec.name.empty() ? next++ : std::ranges::find(names, spec.name) - names.begin();
    if (i >= names.size()) {
      throw UsageError(fmt::format("{}; the model's inputs are: {}",
                                   spec.name.empty() ? "there are more types than inputs"
                                                     : fmt::format("there is no input called '{}'", Escaped(spec.name)),
                                   names.empty() ? "none" : JoinText(names, ", ", Escaped)));
    }
    if (std::exchange(specs[i], &spec.type) != nullptr) {
      throw UsageError(fmt::format("the input '{}' is given two types", Escaped(names[i])));
    }
  }
  return specs;
}

/// Throws ValueError for whatever is wrong with the record.
class RecordReader {
 public:
  RecordReader(const ModelFile &file, const record::Record &recorded, const onnx::LoadOptions &options)
      : file_(file), record_(recorded), options_(options), sizes_(recorded, options.dims) {}

  FuncGraphPtr Read() {
    if (record_.values().empty() || !record_.values().rbegin()->has_graph()) throw ValueError("it has no graph");
    sizes_.CheckRanges();
    for (const record::Value &value : record_.values()) {
      extent_ = {};
      values_.push_back(ReadValue(value));
      if (extent_.depth > kMaxRecordDepth) throw ValueError("its values are nested too deep");
      if (extent_.items > file_.model().primir_record().size() + kSpareItems) {
        throw ValueError("its values repeat each other beyond reason");
      }
      extents_.push_back(value.has_graph() ? Extent{extent_.depth, 1} : extent_);
    }
    sizes_.CheckBindings();
    return values_.back()->cast<FuncGraphPtr>();
  }

  const symbolic::ContextPtr &context() const { return sizes_.context(); }

 private:
  /// How large a value is when written out. Sharing lets a few bytes stand for a vast one.
  struct Extent {
    size_t depth = 0;
    size_t items = 1;
  };
  static constexpr size_t kSpareItems = 1 << 20;

  const ValuePtr &ValueAt(uint32_t position) {
    const ValuePtr &value = Earlier(values_, position, "value");
    extent_.depth = std::max(extent_.depth, extents_[position].depth + 1);
    return value;
  }

  ValuePtrList ReadItems(const record::Items &items) {
    ValuePtrList values;
    for (const uint32_t position : items.values()) {
      values.push_back(ValueAt(position));
      extent_.items += extents_[position].items;
    }
    return values;
  }

  ValueDictionary::Entries ReadEntries(const record::Items &items) {
    if (items.keys_size() != items.values_size()) throw ValueError("it has other numbers of keys and of values");
    ValueDictionary::Entries entries;
    for (int i = 0; const ValuePtr &value : ReadItems(items)) entries.emplace_back(items.keys(i++), value);
    return entries;
  }

  ValuePtr ReadValue(const record::Value &value) {
    switch (value.kind_case()) {
      case record::Value::kSingleton:
        for (const ValuePtr &singleton : {kNone, kValueAny, kUMonad, kIOMonad}) {
          if (singleton->ToString() == value.singleton()) return singleton;
        }
        break;
      case record::Value::kBoolean:
        return MakeValue(value.boolean());
      case record::Value::kInt32:
        return MakeValue(value.int32());
      case record::Value::kInt64:
        return MakeValue(value.int64());
      case record::Value::kFloat32:
        return MakeValue(value.float32());
      case record::Value::kFloat64:
        return MakeValue(value.float64());
      case record::Value::kText:
        return MakeValue(value.text());
      case record::Value::kDtype:
        return TypeIdToType(DTypeCalled(value.dtype()));
      case record::Value::kTensorDtype:
        return std::make_shared<TensorType>(TypeIdToType(DTypeCalled(value.tensor_dtype())));
      case record::Value::kTensor:
        return ReadTensor(value.tensor());
      case record::Value::kTuple:
        return std::make_shared<ValueTuple>(ReadItems(value.tuple()));
      case record::Value::kList:
        return std::make_shared<ValueList>(ReadItems(value.list()));
      case record::Value::kDictionary:
        return std::make_shared<ValueDictionary>(ReadEntries(value.dictionary()));
      case record::Value::kPrimitive:
        return ReadPrimitive(value.primitive());
      case record::Value::kGraph:
        return ReadGraph(value.graph(), std::ssize(values_) + 1 == record_.values_size());
      case record::Value::KIND_NOT_SET:
        break;
    }
    throw ValueError(fmt::format("value {} is of no known kind", values_.size()));
  }

  tensor::TensorPtr ReadStrings(const record::Tensor &stated, const ShapeVector &shape) const {
    if (SizeOf(shape) == stated.strings_size()) {
      const std::vector texts(stated.strings().begin(), stated.strings().end());
      return kernels::StringTensor(kernels::StringArray(shape, texts));
    }
    if (file_.model().primir_record_version() >= kFirstVersionWithStrings) {
      throw ValueError(
        fmt::format("a tensor of string{} has {}", ListText(shape), Counted(stated.strings_size(), "string")));
    }
    // Such a file can still be checked.
    return kernels::StringTensor(shape, []() -> std::vector<std::string> {
      throw FileError("the file was written without the strings of its constants; export the model again");
    });
  }

  tensor::TensorPtr ReadTensor(const record::Tensor &stated) const {
    const TypeId dtype = DTypeCalled(stated.dtype());
    const ShapeVector shape(stated.shape().begin(), stated.shape().end());
    if (dtype == kObjectTypeString) return ReadStrings(stated, shape);
    size_t length = stated.data().size();
    tensor::Tensor::Loader loader = [bytes = stated.data()](std::span<std::byte> data) {
      std::ranges::copy(std::as_bytes(std::span(bytes)), data.begin());
    };
    if (stated.has_parameter()) {
      tensor::TensorPtr shared = file_.Weight(stated.parameter());
      if (shared == nullptr) throw ValueError(fmt::format("the weight '{}' is missing", Escaped(stated.parameter())));
      if (shared->data_type() == dtype && shared->shape() == shape) return shared;
      // A dtype that MindIR lacks is stored as bytes.
      if (shared->data_type() != kNumberTypeUInt8 || shared->shape().size() != 1) {
        throw ValueError(fmt::format("the weight '{}' should be {}{}, but is {}{}", Escaped(stated.parameter()),
                                     DTypeName(dtype), ListText(shape), DTypeName(shared->data_type()),
                                     ListText(shared->shape())));
      }
      length = shared->Size();
      loader = [shared](std::span<std::byte> data) {
        std::copy_n(static_cast<const std::byte *>(std::as_const(*shared).data_c()), data.size(), data.begin());
      };
    }
    auto tensor = std::make_shared<tensor::Tensor>(dtype, shape, std::move(loader));
    if (tensor->Size() != length) {
      throw ValueError(fmt::format("a tensor of {}{} takes {}, but has {}", DTypeName(dtype), ListText(shape),
                                   Counted(tensor->Size(), "byte"), length));
    }
    return tensor;
  }

  PrimitivePtr ReadPrimitive(const record::Primitive &stated) {
    if (stated.op().starts_with("python.")) throw ValueError("it names an op that is defined in Python");
    PrimitivePtr primitive = std::make_shared<Primitive>(stated.op());
    if (const ops::OpDef *def = ops::FindOp(stated.op()); def != nullptr && def->name == stated.op()) {
      const auto bound = std::make_shared<ops::PrimitiveC>(*def);
      for (const std::string &name : stated.excluded_dtypes()) {
        bound->set_excluded_dtypes(bound->excluded_dtypes() | TypeSet{DTypeCalled(name)});
      }
      primitive = bound;
    }
    for (const auto &[key, value] : ReadEntries(stated.attributes())) primitive->set_attr(key, value);
    primitive->set_written_name(stated.written_name());
    primitive->set_instance_name(stated.instance_name());
    return primitive;
  }

  FuncGraphPtr ReadGraph(const record::Graph &stated, bool is_main) {
    const auto graph = std::make_shared<FuncGraph>(stated.name());
    for (const auto &[key, value] : ReadEntries(stated.attributes())) graph->set_attr(key, value);
    AnfNodePtrList nodes;
    AnfNodePtrList inputs;
    AnfNodePtrList weights;
    std::vector<const record::Type *> input_types;
    for (const record::Node &entry : stated.nodes()) {
      const AnfNodePtr &node = nodes.emplace_back(ReadNode(entry, graph, nodes));
      node->set_fullname_with_scope(entry.name());
      if (entry.has_file()) {
        node->set_debug_info(std::make_shared<SourceLocation>(
          SourceLocation{Earlier(record_.files(), entry.file(), "file"), entry.line()}));
      }
      if (entry.has_weight()) weights.push_back(node);
      if (!entry.has_input()) continue;
      inputs.push_back(node);
      input_types.push_back(&entry.input());
    }
    if (is_main) SetInputTypes(inputs, input_types);
    inputs.insert(inputs.end(), weights.begin(), weights.end());
    graph->set_parameters(std::move(inputs));
    if (!stated.has_output()) throw ValueError(fmt::format("{} has no output", *graph));
    graph->set_output(Earlier(nodes, stated.output(), "node"));
    return graph;
  }

  AnfNodePtr ReadNode(const record::Node &entry, const FuncGraphPtr &graph, const AnfNodePtrList &earlier) {
    if (entry.has_input()) return std::make_shared<Parameter>(graph);
    if (entry.has_constant()) return NewValueNode(ValueAt(entry.constant()));
    if (entry.has_weight()) {
      const auto tensor = ValueAt(entry.weight().value())->cast<tensor::TensorPtr>();
      if (tensor == nullptr) throw ValueError(fmt::format("the weight '{}' is no tensor", Escaped(entry.name())));
      const auto weight = std::make_shared<Parameter>(graph);
      weight->set_default_param(tensor);
      if (entry.weight().is_constant()) weight->set_abstract(std::make_shared<AbstractTensor>(tensor));
      if (entry.weight().has_declared()) weight->set_abstract(ReadType(entry.weight().declared(), entry.name()));
      return weight;
    }
    if (entry.application().inputs().empty()) {
      throw ValueError(fmt::format("node {} of {} is of no known kind", earlier.size(), *graph));
    }
    AnfNodePtrList inputs;
    for (const uint32_t position : entry.application().inputs()) inputs.push_back(Earlier(earlier, position, "node"));
    const CNodePtr node = graph->NewCNode(std::move(inputs));
    for (const auto &[key, value] : ReadEntries(entry.application().attributes())) node->AddAttr(key, value);
    return node;
  }

  void SetInputTypes(const AnfNodePtrList &inputs, const std::vector<const record::Type *> &stated) {
    std::vector<std::string> names;
    for (const AnfNodePtr &input : inputs) names.push_back(input->fullname_with_scope());
    const std::vector<const std::string *> specs = SpecsInOrder(names, options_);
    for (size_t i = 0; i < inputs.size(); ++i) {
      inputs[i]->set_abstract(specs[i] != nullptr ? sizes_.Parse(*specs[i], names[i]) : ReadType(*stated[i], names[i]));
    }
  }

  AbstractBasePtr ReadType(const record::Type &type, std::string_view owner) {
    if (type.has_tensor()) return ReadTensorType(type.tensor(), owner);
    if (type.has_scalar()) return std::make_shared<abstract::AbstractScalar>(TypeIdToType(DTypeCalled(type.scalar())));
    if (type.has_value()) return ValueAt(type.value())->ToAbstract();
    if (!type.has_tuple() && !type.has_list()) throw ValueError(fmt::format("'{}' has no type", Escaped(owner)));
    AbstractBasePtrList items;
    for (const record::Type &item : (type.has_list() ? type.list() : type.tuple()).items()) {
      items.push_back(ReadType(item, owner));
    }
    if (type.has_list()) return std::make_shared<abstract::AbstractList>(std::move(items));
    return std::make_shared<abstract::AbstractTuple>(std::move(items));
  }

  AbstractBasePtr ReadTensorType(const std::string &spec, std::string_view owner) try {
    const std::string_view unknown = DTypeName(kTypeUnknown);
    if (!spec.starts_with(unknown)) return sizes_.Parse(spec, owner);
    const abstract::ShapePtr shape = sizes_.Parse("bool" + spec.substr(unknown.size()), owner)->shape();
    return shape->has_rank() ? std::make_shared<AbstractTensor>(kTypeUnknown, *shape) : AbstractTensor::Unknown();
  } catch (const UsageError &error) {
    if (!options_.dims.empty()) throw;  // The caller's numbers may have made a size negative.
    throw ValueError(error.what());
  }

  const ModelFile &file_;
  const record::Record &record_;
  const onnx::LoadOptions &options_;
  Sizes sizes_;
  ValuePtrList values_;
  std::vector<Extent> extents_;
  /// That of the value being read.
  Extent extent_;
};

}  // namespace

bool HasRecord(const ModelFile &file) {
  const proto::Model &model = file.model();
  if (!model.has_primir_record_version() && !model.has_primir_record()) return false;
  return !model.has_primir_graph_checksum() || model.primir_graph_checksum() == GraphChecksum(model, model.graph());
}

RecordedModel ReadRecord(const ModelFile &file, const onnx::LoadOptions &options) {
  const int64_t version = file.model().primir_record_version();
  if (version > kRecordVersion) {
    file.Refuse(fmt::format("a newer primir wrote it: its record is in version {}, and this primir reads up to {}",
                            version, kRecordVersion));
  }
  record::Record recorded;
  FuncGraphPtr graph;
  symbolic::ContextPtr context;
  try {
    if (version < 1) throw ValueError("it has no version");
    if (!recorded.ParseFromString(file.model().primir_record())) throw ValueError("it cannot be decoded");
    RecordReader reader(file, recorded, options);
    graph = reader.Read();
    context = reader.context();
  } catch (const ValueError &error) {
    file.Refuse(fmt::format("primir's record of the graph is damaged: {}", error.what()));
  }
  compiler::Report report = compiler::CheckGraph(graph, context);
  if (std::ssize(report.outputs) == recorded.output_names_size()) {
    for (int i = 0; compiler::NamedType & output : report.outputs) output.name = recorded.output_names(i++);
  }
  return {graph, std::move(report)};
}

}  // namespace mindspore::mindir
