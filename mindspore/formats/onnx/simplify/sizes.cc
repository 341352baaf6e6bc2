// Computes the lists of sizes that a graph uses anew from their formulas, each distinct one once.

#include <numeric>

#include "formats/onnx/simplify/passes.h"
#include "symbolic/expr.h"

namespace mindspore::onnx::simplify {
namespace {

constexpr int64_t kFirstOpsetWithBroadcasting = 7;
constexpr int64_t kFirstOpsetWithIntegerExtremes = 12;
constexpr int64_t kFirstOpsetWithPartialShape = 15;

/// The name of a value; nothing if it cannot be computed from what is there.
using Built = std::optional<std::string>;

class SizeBuilder {
 public:
  explicit SizeBuilder(Editor &editor) : editor_(editor) {}

  std::vector<Node> Run() && {
    const Graph &graph = editor_.graph();
    for (const proto::ValueInfo &input : graph.inputs) Offer(input.name());
    for (const Node &original : graph.nodes) {
      Node node = original;
      // This reaches the outer values too.
      for (const std::string &name : node.inputs) Offer(name);
      const bool gives_sizes = node.outputs.size() == 1 && IsSizes(node.outputs[0]);
      for (size_t i = 0; i < node.inputs.size() && !gives_sizes; ++i) {
        if (const Built built = IsSizes(node.inputs[i]) ? Operand(original, i) : std::nullopt) node.inputs[i] = *built;
      }
      nodes_.push_back(std::move(node));
      for (const std::string &name : original.outputs) Offer(name);
    }
    return std::move(nodes_);
  }

 private:
  struct Place {
    std::string tensor;
    int64_t axis;
  };

  bool IsSizes(const std::string &name) const {
    const DimVector *elements = editor_.Elements(name);
    return elements != nullptr && editor_.DType(name) == kNumberTypeInt64 && editor_.Dims(name)->size() <= 1 &&
           !AsIntegers(*elements);
  }

  /// From here on, sizes can be read from this value.
  void Offer(const std::string &name) {
    const DimVector *dims = editor_.Dims(name);
    if (dims == nullptr || AsIntegers(*dims) || !whole_shapes_.try_emplace(*dims, name).second) return;
    for (size_t i = 0; i < dims->size(); ++i) {
      for (size_t end = i + 1; end <= dims->size(); ++end) {
        places_.try_emplace(DimVector(dims->begin() + i, dims->begin() + end), Place{name, static_cast<int64_t>(i)});
      }
    }
  }

  Built Operand(const Node &node, size_t input) {
    const std::string &name = node.inputs[input];
    const DimVector &elements = *editor_.Elements(name);
    if (editor_.Dims(name)->empty()) return Scalar(elements[0]);
    if (lists_.contains(elements)) return List(elements);
    const DimVector plainest = PlainestOperand(editor_, node, input, elements);
    return List(!lists_.contains(plainest) && whole_shapes_.contains(elements) ? elements : plainest);
  }

  std::string Emit(const std::string &op, Names inputs, std::vector<Attribute> attributes = {}) {
    std::string name = editor_.document().NewName("sizes");
    nodes_.push_back({op, std::move(inputs), {name}, std::move(attributes)});
    return name;
  }

  std::string ShapeOf(const std::string &tensor) {
    const DimVector &dims = *editor_.Dims(tensor);
    if (!lists_.contains(dims)) lists_[dims] = Emit("Shape", {tensor});
    return lists_[dims];
  }

  Built Scalar(Dim size) {
    if (scalars_.contains(size)) return scalars_[size];
    const auto place = places_.find({size});
    const bool from_shape = place != places_.end() && !lists_.contains({size});
    const Built list = from_shape ? ShapeOf(place->second.tensor) : List({size});
    if (!list) return std::nullopt;
    return scalars_[size] = Emit("Gather", {*list, editor_.AddInts({from_shape ? place->second.axis : 0}, true)});
  }

  Built List(const DimVector &sizes) {
    if (lists_.contains(sizes)) return lists_[sizes];
    const Built built = NewList(sizes);
    if (built) lists_[sizes] = *built;
    return built;
  }

  Built NewList(const DimVector &sizes) {
    if (const std::optional<Ints> numbers = AsIntegers(sizes)) return editor_.AddInts(*numbers);
    if (whole_shapes_.contains(sizes)) return ShapeOf(whole_shapes_[sizes]);
    if (const auto found = places_.find(sizes); found != places_.end()) {
      const Place &place = found->second;
      if (editor_.opset() >= kFirstOpsetWithPartialShape) {
        return Emit("Shape", {place.tensor},
                    {IntAttribute("start", place.axis), IntAttribute("end", place.axis + std::ssize(sizes))});
      }
      Ints axes(sizes.size());
      std::iota(axes.begin(), axes.end(), place.axis);
      return Emit("Gather", {ShapeOf(place.tensor), editor_.AddInts(axes)});
    }
    return sizes.size() == 1 ? Formula(sizes[0]) : Concatenation(sizes);
  }

  Built Concatenation(const DimVector &sizes) {
    Names parts;
    for (size_t start = 0; start < sizes.size();) {
      DimVector part(sizes.begin() + start, sizes.end() - static_cast<int>(start == 0));
      const auto is_ready = [&](Dim size) { return size.is_static() || lists_.contains({size}); };
      while (part.size() > 1 && !AsIntegers(part) && !lists_.contains(part) &&
             (!places_.contains(part) || std::ranges::all_of(part, is_ready) || part.front().is_static() ||
              part.back().is_static())) {
        part.pop_back();
      }
      const Built built = List(part);
      if (!built) return std::nullopt;
      parts.push_back(*built);
      start += part.size();
    }
    return Emit("Concat", std::move(parts), {IntAttribute("axis", 0)});
  }

  Built Binary(const std::string &op, Dim a, Dim b) {
    const Built left = List({a});
    const Built right = left ? List({b}) : std::nullopt;
    return right ? Built(Emit(op, {*left, *right})) : std::nullopt;
  }

  Built Formula(Dim size) {
    const symbolic::Polynomial &sum = size.expr().sum;
    if (sum.constant != 0 && sum.terms.size() == 1 && sum.terms[0].coefficient < 0) {
      return Binary("Sub", sum.constant, Dim(sum.constant) - size);
    }
    if (sum.constant != 0) return Binary("Add", size - sum.constant, sum.constant);
    const auto *negative = std::ranges::find_if(sum.terms, [](const auto &term) { return term.coefficient < 0; });
    const symbolic::Term &term = negative != sum.terms.end() ? *negative : sum.terms.back();
    const auto &atoms = term.monomial->atoms;
    Dim product = 1;
    for (const symbolic::Atom *atom : atoms) product *= atom->dim;
    const Dim part = product * term.coefficient;
    if (!IsSmaller(size - part, size)) return std::nullopt;
    if (sum.terms.size() > 1) {
      return term.coefficient < 0 ? Binary("Sub", size - part, -part) : Binary("Add", size - part, part);
    }
    if (term.coefficient != 1) return Binary("Mul", product, term.coefficient);
    if (atoms.size() == 1) return FromAtom(*atoms[0]);
    Dim others = 1;
    for (size_t i = 1; i < atoms.size(); ++i) others *= atoms[i]->dim;
    return Binary("Mul", atoms[0]->dim, others);
  }

  /// The normal form may rewrite a part of a formula into a longer one.
  static bool IsSmaller(Dim part, Dim whole) { return symbolic::Weight(part) < symbolic::Weight(whole); }

  Built FromAtom(const symbolic::Atom &atom) {
    using symbolic::AtomKind, symbolic::Ge;
    if (atom.kind == AtomKind::kFloorDiv) {
      // Div rounds towards zero.
      const bool floors = editor_.Proves(Ge(atom.args[0], 0)) && editor_.Proves(Ge(atom.args[1], 1));
      return floors ? Binary("Div", atom.args[0], atom.args[1]) : std::nullopt;
    }
    if (!atom.is_extremum() || editor_.opset() < kFirstOpsetWithIntegerExtremes) return std::nullopt;
    Names operands;
    for (const Dim argument : atom.args) {
      const Built built = List({argument});
      if (!built) return std::nullopt;
      operands.push_back(*built);
    }
    return Emit(atom.kind == AtomKind::kMin ? "Min" : "Max", std::move(operands));
  }

  Editor &editor_;
  std::vector<Node> nodes_;
  absl::flat_hash_map<DimVector, std::string> whole_shapes_;
  absl::flat_hash_map<DimVector, Place> places_;
  absl::flat_hash_map<DimVector, std::string> lists_;
  absl::flat_hash_map<Dim, std::string> scalars_;
};

/// Of values with equal formulas for their elements, the first serves for all.
void ShareEqualSizes(Editor &editor) {
  absl::flat_hash_map<std::tuple<TypeId, DimVector, DimVector>, std::string> first;
  for (Node &node : editor.graph().nodes) {
    const DimVector *elements =
      node.is_standard && node.outputs.size() == 1 ? editor.Elements(node.outputs[0]) : nullptr;
    if (elements == nullptr || AsIntegers(*elements) || node.Is("Identity")) continue;
    const std::string &name = node.outputs[0];
    const auto [entry, is_new] = first.try_emplace({editor.DType(name), *editor.Dims(name), *elements}, name);
    if (!is_new) editor.Forward(node, entry->second);
  }
}

}  // namespace

void RebuildSizes(Editor &editor) {
  ShareEqualSizes(editor);
  if (editor.changed() || editor.opset() < kFirstOpsetWithBroadcasting) return;
  const auto count = [&](const std::vector<Node> &nodes) {
    NameSet needed;
    const std::vector<bool> live = LiveNodes(editor, nodes, needed);
    return std::count(live.begin(), live.end(), true);
  };
  std::vector<Node> rebuilt = SizeBuilder(editor).Run();
  if (count(rebuilt) >= count(editor.graph().nodes)) return;
  editor.graph().nodes = std::move(rebuilt);
  editor.NoteChange();
}

}  // namespace mindspore::onnx::simplify
