#include "formats/onnx/stated_requirements.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "formats/onnx/operator_mapper.h"
#include "ops/primitive_c.h"
#include "symbolic/parse.h"
#include "symbolic/postfix.h"
#include "utils/tensor_construct_utils.h"
#include "utils/text.h"

namespace mindspore::onnx {
namespace {

using symbolic::Step;

/// Removes the text up to the first separator from `rest`, and gives it.
std::string_view TakeUntil(std::string_view &rest, std::string_view separator) {
  const std::string_view taken = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(rest.size(), taken.size() + separator.size()));
  return taken;
}

std::vector<std::string> ValuesOf(std::string_view key, const ModelView &file) {
  std::vector<std::string> values;
  for (const std::string_view bytes : file.metadata) {
    proto::Entry entry;
    if (entry.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) && entry.key() == key) {
      values.push_back(entry.value());
    }
  }
  return values;
}

class Restorer {
 public:
  Restorer(const std::vector<proto::ValueInfo> &declared, const ImportedGraph &main,
           const std::vector<std::string> &symbols)
      : graph_(*main.graph) {
    const absl::flat_hash_set<std::string_view> stated(symbols.begin(), symbols.end());
    for (const proto::ValueInfo &input : declared) {
      const auto &dims = input.type().tensor_type().shape().dim();
      const abstract::AbstractTensor *type = main.TypeOf(input.name());
      if (type == nullptr || (type->has_rank() && std::ssize(type->dims()) != dims.size())) continue;
      const AnfNodePtr &node = main.values[main.by_name.at(input.name())].node;
      for (int axis = 0; axis < dims.size(); ++axis) {
        axes_.try_emplace(dims[axis].dim_param(), Axis{node, axis});
        if (!stated.empty()) AddSolved(dims[axis].dim_param(), {node, axis}, stated);
      }
    }
  }

  /// False if the line is no condition on the sizes of the inputs.
  bool Add(std::string_view line) {
    const std::string_view condition = TakeUntil(line, "\t");
    const std::string_view op = TakeUntil(line, "\t");
    where_ = line.empty() ? kRequirementsKey : line;
    op_ = op.empty() ? "Require" : op;

    std::vector<std::string> signs;
    std::vector<Dim> differences;
    for (std::string_view rest = condition; !rest.empty() || signs.empty();) {
      if (!ParseRelation(TakeUntil(rest, " or "), signs.emplace_back(), differences.emplace_back())) return false;
    }
    AnfNodePtrList integers;
    for (const Dim difference : differences) integers.push_back(Computed(difference));
    const std::string message = fmt::format("the model's metadata requires {}", condition);
    Apply("Require", integers, {{"relations", MakeValue(signs)}, {"message", MakeValue(message)}});
    return true;
  }

 private:
  /// An axis of an input, whose size is `scale * symbol + offset`.
  struct Axis {
    AnfNodePtr input;
    int64_t axis;
    int64_t scale = 1;
    int64_t offset = 0;
  };

  void AddSolved(std::string_view formula, Axis axis, const absl::flat_hash_set<std::string_view> &stated) try {
    const std::optional<Dim> size = symbolic::ParseDim(formula, [&](std::string_view name) {
      return stated.contains(name) ? std::optional(context_->Symbol(name)) : std::nullopt;
    });
    if (!size || size->Symbols().size() != 1) return;
    const Dim symbol = size->Symbols()[0];
    axis.offset = size->Evaluate({{symbol.ToString(), 0}}).value_or(0);
    const std::optional<Dim> scale = symbolic::ExactDiv(*size - axis.offset, symbol);
    if (!scale || !scale->is_static()) return;
    axis.scale = scale->value();
    axes_.try_emplace(symbol.ToString(), std::move(axis));
  } catch (const OverflowError &) {
    return;  // The symbol stays unknown.
  }

  AnfNodePtr SymbolOf(const Axis &source) {
    const AttrMap range = {{"start", MakeValue(source.axis)}, {"end", MakeValue(source.axis + 1)}};
    AnfNodePtr size = Apply("onnx.Shape", {source.input}, range);
    if (source.scale == 1 && source.offset == 0) return size;
    return Apply("FloorDiv", {Apply("Sub", {size, List({source.offset})}), List({source.scale})});
  }

  bool ParseRelation(std::string_view text, std::string &sign, Dim &difference) {
    const auto symbol = [this](std::string_view name) {
      return axes_.contains(std::string(name)) ? std::optional(context_->Symbol(name)) : std::nullopt;
    };
    const size_t equals = text.find_first_of("=!<>");
    if (equals == std::string_view::npos) return false;
    sign = text.substr(equals, 2);
    std::string_view left = text.substr(0, equals);
    std::string_view right = text.substr(equals + sign.size());
    if (sign == "<=") {
      std::swap(left, right);
      sign = ">=";
    }
    const std::optional<Dim> a = symbolic::ParseDim(left, symbol);
    const std::optional<Dim> b = symbolic::ParseDim(right, symbol);
    if (!a || !b || !symbolic::RelationNamed(sign)) return false;
    try {
      difference = *a - *b;
    } catch (const ValueError &) {
      return false;
    }
    return true;
  }

  /// A list of one size.
  AnfNodePtr Computed(Dim formula) {
    AnfNodePtrList stack;
    for (const Step &step : symbolic::Postfix(formula)) {
      if (step.kind == Step::Kind::kNumber) {
        stack.push_back(List({step.number}));
      } else if (step.kind == Step::Kind::kSymbol) {
        stack.push_back(SymbolOf(axes_.at(std::string(step.symbol))));
      } else {
        const AnfNodePtr right = std::move(stack.back());
        stack.pop_back();
        stack.back() = Combined(step.kind, stack.back(), right);
      }
    }
    return stack.back();
  }

  AnfNodePtr Combined(Step::Kind kind, const AnfNodePtr &a, const AnfNodePtr &b) {
    switch (kind) {
      case Step::Kind::kAdd:
        return Apply("Add", {a, b});
      case Step::Kind::kMul:
        return Apply("Mul", {a, b});
      case Step::Kind::kFloorDiv:
        return Apply("FloorDiv", {a, b});
      case Step::Kind::kMin:
        return Apply("Minimum", {a, b});
      case Step::Kind::kMax:
        return Apply("Maximum", {a, b});
      default:
        // Only tensors broadcast. With a first axis of 0 they take no memory.
        const auto empty = [&](const AnfNodePtr &size) {
          return Apply("onnx.ConstantOfShape", {Apply("Concat", {List({0}), size})});
        };
        return Apply("onnx.Shape", {Apply("Add", {empty(a), empty(b)})}, {{"start", MakeValue(int64_t{1})}});
    }
  }

  static AnfNodePtr List(const std::vector<int64_t> &sizes) {
    return OperatorMapper::Constant(
      TensorConstructUtils::CreateTensor(kNumberTypeInt64, {std::ssize(sizes)}, sizes.data()));
  }

  AnfNodePtr Apply(std::string_view op, const AnfNodePtrList &operands, const AttrMap &attrs = {}) {
    const auto primitive = std::make_shared<ops::PrimitiveC>(op);
    primitive->SetAttrs(attrs).set_written_name(std::string(op_));
    const CNodePtr node = graph_.NewCNode(primitive, operands);
    node->set_fullname_with_scope(std::string(where_));
    return node;
  }

  FuncGraph &graph_;
  /// The formulas are only read, so they stay out of the model's context.
  symbolic::ContextPtr context_ = symbolic::Context::Create();
  absl::flat_hash_map<std::string, Axis> axes_;
  std::string_view op_;
  std::string_view where_;
};

std::string RequirementsText(const std::vector<compiler::Requirement> &requirements) {
  std::string text;
  for (const auto &[condition, op, where] : requirements) {
    // One without an op follows from the types of the inputs.
    if (op.empty() || condition.depends_on_data()) continue;
    text += fmt::format("{}{}\t{}\t{}", text.empty() ? "" : "\n", condition, Escaped(op), Escaped(where));
  }
  return text;
}

std::string SymbolsText(const std::vector<compiler::NamedType> &inputs) {
  std::set<std::string> symbols;
  std::vector<std::string> plain;
  for (const compiler::NamedType &input : inputs) {
    input.type->MapDims([&](Dim size) {
      if (size.is_symbol()) plain.push_back(size.ToString());
      for (const Dim symbol : size.Symbols()) symbols.insert(symbol.ToString());
      return size;
    });
  }
  for (const std::string &name : plain) symbols.erase(name);
  return fmt::format("{}", fmt::join(symbols, " "));
}

}  // namespace

Metadata MetadataFor(const compiler::Report &report) {
  Metadata entries;
  entries.emplace_back(kRequirementsKey, RequirementsText(report.requirements));
  entries.emplace_back(kSymbolsKey, SymbolsText(report.inputs));
  std::erase_if(entries, [](const auto &entry) { return entry.second.empty(); });
  return entries;
}

Metadata MetadataFor(compiler::Report report, const InputTypes &sizes) {
  absl::flat_hash_set<Dim> readable;
  for (const compiler::NamedType &input : report.inputs) {
    const auto *tensor = input.type->as<abstract::AbstractTensor>();
    for (const Dim size : tensor != nullptr ? tensor->dims() : DimSpan()) {
      if (sizes.Spell(size) != size.ToString()) continue;
      for (const Dim symbol : size.Symbols()) readable.insert(symbol);
    }
  }
  const auto is_readable = [&](const symbolic::Relation &relation) {
    return std::ranges::all_of(relation.difference.Symbols(), [&](Dim symbol) { return readable.contains(symbol); });
  };
  std::erase_if(report.requirements, [&](const compiler::Requirement &needed) {
    return !std::ranges::all_of(needed.condition.alternatives, is_readable);
  });
  return MetadataFor(report);
}

void AddMetadata(Rope &model, const Metadata &metadata) {
  for (const auto &[key, value] : metadata) {
    proto::Entry entry;
    entry.set_key(key);
    entry.set_value(value);
    model.AddMessage(proto::Model::kMetadataPropsFieldNumber, entry);
  }
}

bool StatesRequirements(std::string_view entry) {
  const std::string key = Parsed<proto::Entry>(entry).key();
  return key == kRequirementsKey || key == kSymbolsKey;
}

std::vector<std::string> StatedSymbols(const ModelView &file) {
  std::vector<std::string> symbols;
  for (const std::string &text : ValuesOf(kSymbolsKey, file)) {
    for (std::string_view rest = text; !rest.empty();) symbols.emplace_back(TakeUntil(rest, " "));
  }
  return symbols;
}

void RestoreRequirements(const ModelView &file, const std::vector<proto::ValueInfo> &declared, ImportedModel &model) {
  constexpr size_t kMaxShown = 80;
  std::optional<Restorer> restorer;
  std::vector<std::string> ignored;
  for (const std::string &text : ValuesOf(kRequirementsKey, file)) {
    if (!restorer) restorer.emplace(declared, model.main, StatedSymbols(file));
    for (std::string_view rest = text; !rest.empty();) {
      std::string_view line = TakeUntil(rest, "\n");
      if (!line.empty() && !restorer->Add(line)) ignored.emplace_back(TakeUntil(line, "\t").substr(0, kMaxShown));
    }
  }
  if (ignored.empty()) return;
  model.diagnostics.push_back(
    {compiler::Diagnostic::Kind::kWarning,
     fmt::format("metadata '{}': '{}' is no condition on the sizes of the inputs, and is ignored{}", kRequirementsKey,
                 Escaped(ignored[0]), ignored.size() > 1 ? fmt::format(" like {} more", ignored.size() - 1) : ""),
     std::string(kRequirementsKey)});
}

}  // namespace mindspore::onnx
