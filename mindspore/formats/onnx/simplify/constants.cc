// Computes now what is the same in every run: values, and the choice of a branch.

#include <cmath>

#include "compiler/formula_constant.h"
#include "formats/onnx/operator_mapper.h"
#include "formats/onnx/simplify/encoding.h"
#include "formats/onnx/simplify/passes.h"
#include "kernels/eager.h"

namespace mindspore::onnx::simplify {
namespace {

/// Narrower floats are left out, since runtimes compute them in float32 and round at other places.
bool IsFoldedType(TypeId dtype) {
  return TypeSet{kNumberTypeFloat32, kNumberTypeFloat64, kNumberTypeInt64, kNumberTypeInt32,
                 kNumberTypeInt16,   kNumberTypeInt8,    kNumberTypeUInt8, kNumberTypeBool}
    .contains(dtype);
}

bool OnlyMovesElements(const Node &node) {
  return node.IsAny({"Concat", "ConstantOfShape", "Expand", "Flatten", "Gather", "GatherElements", "GatherND",
                     "Reshape", "Slice", "Split", "Squeeze", "Tile", "Transpose", "Trilu", "Unsqueeze", "Where"});
}

/// The operators on whose results all runtimes agree.
bool IsFolded(const Node &node) {
  return OnlyMovesElements(node) || node.IsAny({"Abs",
                                                "Add",
                                                "And",
                                                "Cast",
                                                "CastLike",
                                                "Ceil",
                                                "Clip",
                                                "Cos",
                                                "CumSum",
                                                "Div",
                                                "Equal",
                                                "Erf",
                                                "Exp",
                                                "EyeLike",
                                                "Floor",
                                                "Greater",
                                                "GreaterOrEqual",
                                                "Less",
                                                "LessOrEqual",
                                                "Log",
                                                "MatMul",
                                                "Max",
                                                "Min",
                                                "Mod",
                                                "Mul",
                                                "Neg",
                                                "NonZero",
                                                "Not",
                                                "Or",
                                                "Pad",
                                                "Pow",
                                                "Range",
                                                "Reciprocal",
                                                "ReduceL2",
                                                "ReduceMax",
                                                "ReduceMean",
                                                "ReduceMin",
                                                "ReduceProd",
                                                "ReduceSum",
                                                "Relu",
                                                "Round",
                                                "ScatterND",
                                                "Sigmoid",
                                                "Sign",
                                                "Sin",
                                                "Sqrt",
                                                "Sub",
                                                "Sum",
                                                "Tanh",
                                                "Xor"});
}

/// A growth that is never worth a node.
constexpr double kFewBytes = 256;

class Folder {
 public:
  explicit Folder(Editor &editor) : editor_(editor) {
    constexpr double kShareOfOne = 256;
    constexpr double kShareOfAll = 16;
    double total = 0;
    for (const auto &[name, weight] : editor.document().main.weights) total += weight.values->Size();
    allowed_growth_ = std::clamp<double>(total / kShareOfOne, 1 << 12, 1 << 20);
    // It is all or none, since a second run would otherwise fold the next ones.
    if (GrowthOfAll() > std::max<double>(total / kShareOfAll, 1 << 16)) allowed_growth_ = kFewBytes;
    ForEachGraph(editor.graph(), [this](Graph &graph) {
      for (const Node &node : graph.nodes) {
        if (!node.IsAny({"BlackmanWindow", "HammingWindow", "HannWindow", "MelWeightMatrix"})) continue;
        window_sizes_.insert(node.inputs.begin(), node.inputs.end());
      }
    });
  }

  void Fold(Node &node) {
    if (!GivesAllOutputs(node)) return;
    // ONNX's own inference refuses an empty window once it can see the size, and runtimes run one.
    const DimVector *elements = editor_.Elements(node.outputs[0]);
    if (window_sizes_.contains(node.outputs[0]) && elements != nullptr && *elements == DimVector{0}) return;
    std::vector<tensor::TensorPtr> results = FromFormulas(node);
    if (results.empty() && GrowthOf(node, {})) results = Computed(node);
    if (results.size() != node.outputs.size()) return;
    for (size_t i = 0; i < results.size(); ++i) editor_.graph().weights[node.outputs[i]] = {results[i]};
    for (const std::string &name : node.inputs) {
      if (editor_.Constant(name) != nullptr) editor_.Release(name);
    }
    node.Erase();
    editor_.NoteChange();
  }

 private:
  static bool GivesAllOutputs(const Node &node) {
    return node.is_standard && !node.outputs.empty() && std::ranges::count(node.outputs, "") == 0;
  }

  std::vector<tensor::TensorPtr> FromFormulas(const Node &node) const {
    const std::string &name = node.outputs[0];
    const DimVector *elements = editor_.Elements(name);
    if (node.outputs.size() != 1 || node.op == "QuantizeLinear" || node.op == "Identity" || elements == nullptr ||
        !AsIntegers(*elements) || !IsFoldedType(editor_.DType(name))) {
      return {};
    }
    abstract::Contents contents;
    for (const Dim element : *elements) contents.push_back({element});
    kernels::Array array =
      compiler::ArrayFor(abstract::AbstractTensor(editor_.DType(name), abstract::Shape(*editor_.Dims(name))));
    kernels::HeapMemoryManager().allocate_memory(array);
    compiler::Materialize(contents, &Dim::value, array);
    return {array.ToTensor()};
  }

  std::optional<double> BytesOf(const std::string &name) const {
    const DimVector *dims = editor_.Dims(name);
    if (dims == nullptr || !AsIntegers(*dims)) return std::nullopt;
    double bytes = DTypeBits(editor_.DType(name)) / 8.0;
    for (const Dim size : *dims) bytes *= static_cast<double>(size.value());
    return bytes;
  }

  /// What folding adds to the file, if the node is worth it. The values in `folded` count as constants.
  std::optional<double> GrowthOf(const Node &node, const NameSet &folded) const {
    if (!IsFolded(node)) return std::nullopt;
    const auto takes = [&](TypeId dtype) {
      return IsFoldedType(dtype) || (dtype == kNumberTypeFloat16 && OnlyMovesElements(node));
    };
    double growth = 0;
    double allowed = allowed_growth_;
    for (const std::string &name : node.inputs) {
      if (name.empty()) continue;
      const tensor::TensorPtr values = editor_.Constant(name);
      if (values == nullptr && !folded.contains(name)) return std::nullopt;
      const TypeId dtype = values != nullptr ? values->data_type() : editor_.DType(name);
      const double bytes = values != nullptr ? values->Size() : BytesOf(name).value_or(0);
      // Runtimes differ in what they reduce nothing to.
      if (!takes(dtype) || (bytes == 0 && node.op.starts_with("Reduce"))) return std::nullopt;
      // That is how some tools spell quantised weights.
      if (node.op.starts_with("Cast") && kIntegerTypes.contains(dtype) && DTypeBits(dtype) <= 16) allowed = kFewBytes;
      const auto own = editor_.graph().weights.find(name);
      const bool is_own = own != editor_.graph().weights.end();
      if (editor_.Uses(name) != 1 || (values != nullptr && !is_own)) continue;
      if (is_own && !editor_.document().MayRewrite(own->second)) return std::nullopt;
      growth -= bytes;
    }
    for (const std::string &name : node.outputs) {
      const std::optional<double> bytes = BytesOf(name);
      if (!bytes || !takes(editor_.DType(name))) return std::nullopt;
      growth += *bytes;
    }
    return growth <= allowed ? std::optional(growth) : std::nullopt;
  }

  double GrowthOfAll() const {
    double total = 0;
    NameSet folded;
    for (const Node &node : editor_.graph().nodes) {
      if (!GivesAllOutputs(node)) continue;
      const DimVector *elements = editor_.Elements(node.outputs[0]);
      const std::optional<double> growth = elements != nullptr && AsIntegers(*elements) ? 0 : GrowthOf(node, folded);
      if (!growth) continue;
      if (std::abs(*growth) > kFewBytes) total += *growth;
      folded.insert(node.outputs.begin(), node.outputs.end());
    }
    return total;
  }

  /// A float that an integer type cannot hold becomes whatever the processor makes of it.
  bool CastsOutOfRange(const Node &node) const {
    const TypeId to = editor_.DType(node.outputs[0]);
    const tensor::TensorPtr values = editor_.Constant(node.inputs[0]);
    if (!node.IsAny({"Cast", "CastLike"}) || !kIntegerTypes.contains(to) ||
        !kFloatTypes.contains(values->data_type())) {
      return false;
    }
    const bool is_signed = kSignedTypes.contains(to);
    const double limit = std::ldexp(1, static_cast<int>(DTypeBits(to)) - static_cast<int>(is_signed));
    return !std::ranges::all_of(kernels::Array::FromTensor(values).ToVector<double>(),
                                [&](double value) { return value >= (is_signed ? -limit : 0) && value < limit; });
  }

  std::vector<tensor::TensorPtr> Computed(const Node &node) const {
    const std::string bytes = EncodeNode(node);
    try {
      if (CastsOutOfRange(node)) return {};
      OperatorMapper mapper({{"", editor_.opset()}}, editor_.document().source);
      const MappedOperator &op = mapper.Map(ReadNode(bytes));
      if (op.form == nullptr) return {};
      std::vector<kernels::Operand> operands;
      const auto place = [&](size_t position, const ValuePtr &value) {
        while (operands.size() <= position) operands.emplace_back(kNone);
        operands[position] = value;
      };
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        if (!node.Has(i)) continue;
        place(op.form->input_places.empty() ? i : op.form->input_places[i], editor_.Constant(node.inputs[i]));
      }
      for (const auto &[position, value] : op.operands) place(position, GetValueNode(value));
      std::vector<tensor::TensorPtr> results;
      for (const kernels::Array &array : kernels::Evaluate(*GetValueNode<PrimitivePtr>(op.callee), operands)) {
        results.push_back(array.ToTensor());
      }
      return results;
    } catch (const Error &) {
      return {};  // Its weights are missing, or it lies in a branch that never runs.
    }
  }

  Editor &editor_;
  double allowed_growth_;
  NameSet window_sizes_;
};

Graph *TakenBranch(const Editor &editor, const Node &node) {
  const DimVector *condition = node.Is("If") && node.Has(0) ? editor.Elements(node.inputs[0]) : nullptr;
  if (condition == nullptr || condition->size() != 1 || !condition->front().is_static()) return nullptr;
  const auto found =
    std::ranges::find(node.attributes, condition->front() != 0 ? "then_branch" : "else_branch", &Attribute::name);
  if (found == node.attributes.end() || found->graphs.size() != 1) return nullptr;
  Graph &branch = *found->graphs[0];
  const bool fits = branch.inputs.empty() && branch.fixed_names.empty() && branch.outputs.size() == node.outputs.size();
  return fits ? &branch : nullptr;
}

/// Nodes of one graph must not share a name, and those of two graphs may.
void MakeNodeNameUnique(Node &node, NameSet &taken) {
  auto fields = Parsed<proto::Node>(node.other_fields);
  const std::string wish = fields.name();
  if (wish.empty()) return;
  for (int i = 1; !taken.insert(fields.name()).second; ++i) fields.set_name(fmt::format("{}_{}", wish, i));
  if (fields.name() != wish) node.other_fields = fields.SerializeAsString();
}

}  // namespace

void FoldConstants(Editor &editor) {
  Folder folder(editor);
  for (Node &node : editor.graph().nodes) folder.Fold(node);
}

void TakeBranches(Editor &editor) {
  Graph &graph = editor.graph();
  if (std::ranges::none_of(graph.nodes, [&](const Node &node) { return TakenBranch(editor, node) != nullptr; })) return;
  NameSet node_names;
  for (const Node &node : graph.nodes) node_names.insert(Parsed<proto::Node>(node.other_fields).name());
  std::vector<Node> nodes;
  for (Node &node : graph.nodes) {
    Graph *branch = TakenBranch(editor, node);
    if (branch == nullptr) {
      nodes.push_back(std::move(node));
      continue;
    }
    Renaming renaming;
    for (const std::string &name : branch->Defined()) {
      if (editor.document().definitions[name] > 1) renaming[name] = editor.document().NewName(name);
    }
    Rename(*branch, renaming);
    for (auto &[name, weight] : branch->weights) {
      weight.is_initializer = false;
      graph.weights[name] = std::move(weight);
    }
    for (Node &inner : branch->nodes) {
      MakeNodeNameUnique(inner, node_names);
      nodes.push_back(std::move(inner));
    }
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (!node.outputs[i].empty()) nodes.push_back({"Identity", {branch->outputs[i].name()}, {node.outputs[i]}});
    }
  }
  graph.nodes = std::move(nodes);
  editor.NoteChange();
}

}  // namespace mindspore::onnx::simplify
