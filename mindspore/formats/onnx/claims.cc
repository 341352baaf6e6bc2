#include "formats/onnx/claims.h"

#include <algorithm>

#include "compiler/check.h"
#include "formats/onnx/container_types.h"
#include "formats/onnx/dtypes.h"
#include "symbolic/parse.h"
#include "utils/text.h"

namespace mindspore::onnx {
namespace {

using compiler::Diagnostic;

/// An export with a fixed batch leaves a stale shape on every value, and a few warnings say as much as all.
constexpr size_t kMaxWarnings = 5;

std::string DeclaredText(const proto::Type &declared) {
  if (declared.has_sequence_type()) return "a sequence of " + DeclaredText(declared.sequence_type().elem_type());
  if (declared.has_optional_type()) return "an optional " + DeclaredText(declared.optional_type().elem_type());
  if (declared.has_map_type()) return KindText(declared);
  const proto::TensorType &type = declared.tensor_type();
  const auto spell = [](const proto::Dimension &dim) {
    return dim.has_dim_value()       ? std::to_string(dim.dim_value())
           : dim.dim_param().empty() ? "?"
                                     : Escaped(dim.dim_param());
  };
  return fmt::format("{}[{}]", DTypeName(FromOnnxDType(type.elem_type())),
                     type.has_shape() ? JoinText(type.shape().dim(), ", ", spell) : "...");
}

std::string InferredText(const abstract::AbstractBase &inferred) {
  const auto *tensor = inferred.as<abstract::AbstractTensor>();
  return tensor != nullptr ? fmt::format("{}{}", DTypeName(tensor->dtype()), *tensor->shape()) : inferred.ToString();
}

const abstract::AbstractBase *InferredType(const ImportedGraph &graph, std::string_view name) {
  const abstract::AbstractBase *tensor = graph.TypeOf(name);
  return tensor != nullptr ? tensor : ContainerOf(graph, name);
}

/// Whether annotating writes a shape over the declared one.
bool ReplacesShape(const abstract::AbstractBase &type) {
  if (const auto *tensor = type.as<abstract::AbstractTensor>())
    return tensor->dtype() != kTypeUnknown && tensor->has_rank();
  if (const auto *optional = type.as<abstract::AbstractOptional>()) return ReplacesShape(*optional->element());
  const auto *sequence = type.as<abstract::AbstractTensorSequence>();
  return sequence != nullptr && sequence->dtype() != kTypeUnknown && sequence->axes();
}

class ClaimChecker {
 public:
  ClaimChecker(const InputTypes &sizes, compiler::Report &report) : sizes_(sizes), report_(report) {}

  void Run(const ImportedGraph &main) {
    for (const InputTypes::Input &input : sizes_.inputs()) Default(main, input);
    Graph(main, true);
    if (warnings_ <= kMaxWarnings) return;
    report_.diagnostics.push_back(
      {Diagnostic::Kind::kWarning,
       fmt::format("the declared types of {} are contradicted too", Counted(warnings_ - kMaxWarnings, "more value"))});
  }

 private:
  /// An initializer must fit the input that it is the default of, unless the caller has changed that input.
  void Default(const ImportedGraph &main, const InputTypes::Input &input) {
    const auto *parameter = main.values[main.by_name.at(input.name)].node->as<Parameter>();
    if (input.differs_from_file || parameter == nullptr || !parameter->has_default()) return;
    if (!input.type->isa<abstract::AbstractTensor>()) return;
    const auto &given = *parameter->default_param()->as<tensor::Tensor>();
    const auto &declared = *input.type->as<abstract::AbstractTensor>();
    const auto fits = [](Dim dim, int64_t size) { return !dim.is_static() || dim.value() == size; };
    const bool other_dtype = declared.dtype() != kTypeUnknown && declared.dtype() != given.data_type();
    const bool other_shape = declared.has_rank() && !std::ranges::equal(declared.dims(), given.shape(), fits);
    if (!other_dtype && (!other_shape || ++warnings_ > kMaxWarnings)) return;
    report_.diagnostics.push_back(
      {other_dtype ? Diagnostic::Kind::kTypeError : Diagnostic::Kind::kWarning,
       fmt::format("{}: it is declared as {}, but its initializer is {}{}", compiler::NodeTitle("input", input.name),
                   declared, DTypeName(given.data_type()), ListText(given.shape())),
       input.name});
  }

  /// Inside a branch more is known than the report says, so only numbers and ranks are compared there.
  void Graph(const ImportedGraph &graph, bool is_main) {
    for (const proto::ValueInfo &output : graph.outputs) Claim(graph, output, true, is_main);
    for (const proto::ValueInfo &info : graph.value_infos) Claim(graph, info, false, is_main);
    for (const auto &[start, subgraph] : graph.subgraphs) Graph(*subgraph, false);
  }

  void Claim(const ImportedGraph &graph, const proto::ValueInfo &claim, bool is_output, bool is_main) {
    const abstract::AbstractBase *inferred = InferredType(graph, claim.name());
    if (inferred == nullptr) return;
    const bool other_dtype = IsOtherKind(claim.type(), *inferred);
    if (!other_dtype && !OtherShapes(InnerTensor(claim.type()), *inferred, is_main)) return;

    const bool is_error = other_dtype && is_output;
    if (!is_error && ++warnings_ > kMaxWarnings) return;
    report_.diagnostics.push_back({is_error ? Diagnostic::Kind::kTypeError : Diagnostic::Kind::kWarning,
                                   fmt::format("{}: it is declared as {}, but is {}",
                                               compiler::NodeTitle(is_output ? "output" : "value", claim.name()),
                                               DeclaredText(claim.type()), InferredText(*inferred)),
                                   claim.name()});
  }

  bool OtherShapes(const proto::TensorType &declared, const abstract::AbstractBase &inferred, bool try_sizes) {
    if (const auto *tensor = inferred.as<abstract::AbstractTensor>()) return OtherShape(declared, *tensor, try_sizes);
    if (const auto *optional = inferred.as<abstract::AbstractOptional>()) {
      return OtherShapes(declared, *optional->element(), try_sizes);
    }
    const auto *sequence = inferred.as<abstract::AbstractTensorSequence>();
    if (sequence == nullptr) return false;
    if (sequence->items() != nullptr) {
      return std::ranges::any_of(*sequence->items(),
                                 [&](const AbstractBasePtr &item) { return OtherShapes(declared, *item, try_sizes); });
    }
    const abstract::AbstractTensorSequence::Axes axes = sequence->axes();
    return axes && declared.has_shape() &&
           !std::ranges::equal(declared.shape().dim(), *axes, [&](const proto::Dimension &dim, const auto &axis) {
             return !axis.size || Fits(dim, *axis.size, try_sizes);
           });
  }

  bool OtherShape(const proto::TensorType &declared, const abstract::AbstractTensor &inferred, bool try_sizes) {
    if (!declared.has_shape() || !inferred.has_rank()) return false;
    return !std::ranges::equal(declared.shape().dim(), inferred.dims(),
                               [&](const proto::Dimension &dim, Dim size) { return Fits(dim, size, try_sizes); });
  }

  bool Fits(const proto::Dimension &dim, Dim size, bool try_sizes) {
    if (dim.has_dim_value() && dim.dim_value() < 0) return true;
    const std::optional<Dim> claimed = dim.has_dim_value() ? Dim(dim.dim_value()) : sizes_.Lookup(dim.dim_param());
    if (!claimed || *claimed == size) return true;
    return !(claimed->is_static() && size.is_static()) && !(try_sizes && DiffersSomewhere(*claimed, size));
  }

  /// Whether some input sizes that meet the requirements tell the two apart.
  bool DiffersSomewhere(Dim a, Dim b) {
    if (!witnesses_) witnesses_ = FindWitnesses();
    return std::ranges::any_of(*witnesses_, [&](const symbolic::Bindings &sizes) {
      const std::optional<int64_t> x = a.Evaluate(sizes);
      const std::optional<int64_t> y = b.Evaluate(sizes);
      return x && y && *x != *y;
    });
  }

  std::vector<symbolic::Bindings> FindWitnesses() const {
    std::vector<symbolic::Bindings> witnesses;
    for (const int64_t base : {2, 3, 32, 224, 401}) {
      for (const int64_t spread : {0, 1}) {
        symbolic::Bindings sizes;
        for (const InputTypes::Input &input : sizes_.inputs()) {
          input.type->MapDims([&](Dim dim) {
            for (const Dim symbol : dim.Symbols())
              sizes.emplace(symbol.ToString(), base * (1 + spread * std::ssize(sizes)));
            return dim;
          });
        }
        const auto holds = [&](const compiler::Requirement &needed) {
          return needed.condition.Evaluate(sizes) == true;
        };
        if (std::ranges::all_of(report_.requirements, holds)) witnesses.push_back(std::move(sizes));
      }
    }
    return witnesses;
  }

  const InputTypes &sizes_;
  compiler::Report &report_;
  std::optional<std::vector<symbolic::Bindings>> witnesses_;
  size_t warnings_ = 0;
};

}  // namespace

void CheckClaims(const ImportedModel &model, compiler::Report &report) {
  ClaimChecker(*model.input_types, report).Run(model.main);
}

std::vector<std::string> NamesInStandingClaims(const ImportedGraph &graph) {
  std::vector<std::string> names;
  const auto collect = [&names](std::string_view name) {
    names.emplace_back(name);
    return Dim(1);
  };
  for (const std::vector<proto::ValueInfo> *claims : {&graph.outputs, &graph.value_infos}) {
    for (const proto::ValueInfo &claim : *claims) {
      const abstract::AbstractBase *inferred = InferredType(graph, claim.name());
      if (inferred != nullptr && ReplacesShape(*inferred)) continue;
      for (const proto::Dimension &dim : InnerTensor(claim.type()).shape().dim()) {
        symbolic::ParseDim(dim.dim_param(), collect);
      }
    }
  }
  for (const auto &[start, subgraph] : graph.subgraphs) {
    std::ranges::move(NamesInStandingClaims(*subgraph), std::back_inserter(names));
  }
  return names;
}

}  // namespace mindspore::onnx
