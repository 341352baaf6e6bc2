#include "compiler/flops.h"

#include <algorithm>

#include "compiler/passes/rewriter.h"
#include "ops/expansion.h"
#include "ops/infer.h"
#include "ops/registry.h"

namespace mindspore::compiler {
namespace {

using abstract::AbstractTensor;
using symbolic::Product;

constexpr int64_t kPerSoftmaxElement = 5;

/// One application of an op. Asking for what is not known throws ValueError.
struct Use {
  const ops::BoundOp &op;
  std::span<const AbstractBasePtr> operands;
  const AbstractBasePtr &results;

  static DimSpan DimsOf(const AbstractBasePtr &type) {
    const auto *tensor = type != nullptr ? type->as<AbstractTensor>() : nullptr;
    if (tensor == nullptr || !tensor->has_rank()) throw ValueError("the shape is unknown");
    return tensor->dims();
  }
  static Dim At(DimSpan dims, int64_t axis) {
    if (axis < -std::ssize(dims) || axis >= std::ssize(dims)) throw ValueError("the rank is too small");
    return dims[axis < 0 ? axis + std::ssize(dims) : axis];
  }

  /// Null if the operand is left out.
  AbstractBasePtr Find(std::string_view name) const {
    const auto &ports = op.def().operands;
    const size_t i = std::ranges::find(ports, name, &ops::Port::name) - ports.begin();
    return i < std::min(ports.size(), operands.size()) && operands[i]->isa<AbstractTensor>() ? operands[i] : nullptr;
  }
  DimSpan Dims(std::string_view name) const { return DimsOf(Find(name)); }
  DimSpan First() const { return DimsOf(operands.empty() ? nullptr : operands[0]); }
  DimSpan Result() const {
    const auto *tuple = results->as<abstract::AbstractSequence>();
    return DimsOf(tuple != nullptr && tuple->size() != 0 ? (*tuple)[0] : results);
  }
  bool Flag(std::string_view name) const { return op.HasAttr(name) && op.Attr<bool>(name); }
};

DimSpan AfterFirst(DimSpan dims, size_t count = 1) { return dims.subspan(std::min(count, dims.size())); }

Dim Pool(const Use &use) {
  Dim count = Product(use.Result());
  for (const int64_t size : use.op.IntsAttr("kernel_shape")) count *= size;
  return count;
}

Dim MatrixProduct(const Use &use) {
  const bool transposed = (use.Flag("transpose_a") || use.Flag("transA")) && use.First().size() > 1;
  return 2 * Product(use.Result()) * Use::At(use.First(), transposed ? -2 : -1);
}

Dim Convolution(const Use &use) { return 2 * Product(use.Result()) * Product(AfterFirst(use.Dims("weight"))); }
Dim TransposedConvolution(const Use &use) { return 2 * Product(use.First()) * Product(AfterFirst(use.Dims("weight"))); }
Dim ConvolutionGradient(const Use &use) {
  return 2 * Product(use.Dims("dy")) * Product(AfterFirst(use.Dims("weight")));
}

Dim Recurrence(const Use &use) {
  return 2 * Use::At(use.First(), 0) * Use::At(use.First(), 1) * (Product(use.Dims("w")) + Product(use.Dims("r")));
}

/// Every query meets every key: a mask saves nothing.
Dim Scores(Dim query_elements, Dim result_elements, Dim rows, Dim keys) {
  return (2 * (query_elements + result_elements) + kPerSoftmaxElement * rows) * keys;
}

Dim PastLength(const Use &use, std::string_view name) { return use.Find(name) ? Use::At(use.Dims(name), -2) : 0; }

Dim Attention(const Use &use) {
  const DimSpan y = use.Result();
  const Dim heads =
    y.size() == 4 ? y[2] : use.op.Attr<int64_t>(use.op.HasAttr("num_heads") ? "num_heads" : "q_num_heads");
  // Queries that are packed with the keys and the values have the size of the result.
  const bool packed = use.Find("key") == nullptr;
  const DimSpan key = packed ? y : use.Dims("key");
  const Dim keys = Use::At(key, key.size() == 4 ? 2 : 1) + PastLength(use, "past_key");
  return Scores(Product(packed ? y : use.First()), Product(y), Use::At(y, 0) * Use::At(y, 1) * heads, keys);
}

Dim ProjectedAttention(const Use &use) {
  const DimSpan y = use.Result();
  const Dim tokens = Use::At(y, 0) * Use::At(y, 1);
  const Dim queries = tokens * FloorDiv(Use::At(use.Dims("weights"), 1) - Use::At(y, 2), 2);
  const Dim rows = tokens * use.op.Attr<int64_t>("num_heads");
  return 2 * tokens * Product(use.Dims("weights")) + Scores(queries, Product(y), rows, y[1] + PastLength(use, "past"));
}

bool MayBeFloating(const AbstractBasePtr &type) {
  if (const auto *tuple = type->as<abstract::AbstractSequence>()) {
    return std::ranges::any_of(tuple->elements(), MayBeFloating);
  }
  const auto *tensor = type->as<AbstractTensor>();
  return tensor != nullptr && (tensor->dtype() == kTypeUnknown || kFloatTypes.contains(tensor->dtype()));
}

Dim Count(const Use &use);

/// Infers the ops of an expansion, and adds up what they cost.
class ExpansionCounter final : public ops::Builder {
 public:
  Dim Run(const Use &use) && {
    std::vector<ops::Expansion::Input> inputs(use.operands.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      const AbstractBasePtr &type = use.operands[i];
      if (type->isa<abstract::AbstractNone>()) continue;
      const size_t rank = Use::DimsOf(type).size();
      inputs[i] = {Add(type), type->as<AbstractTensor>()->dtype(), rank};
      if (inputs[i].dtype == kTypeUnknown) throw ValueError("the dtype is unknown");
      if (type->context() != nullptr) scope_.context = type->context()->shared_from_this();
    }
    const bool is_static = scope_.context == nullptr;
    ops::Expansion expansion(use.op, std::move(inputs), *this);
    use.op.def().expand(expansion);
    // Symbols that the expansion made mean nothing outside it.
    if (total_.depends_on_data() || (is_static && !total_.is_static())) throw ValueError("the sizes depend on data");
    return total_;
  }

  ops::Ref Constant(const ValuePtr &value) override { return Add(value->ToAbstract()); }
  AbstractBasePtr TypeOf(ops::Ref operand) const override { return types_[operand.id]; }
  ops::Ref Apply(const PrimitivePtr &primitive, std::span<const ops::Ref> refs) override {
    AbstractBasePtrList operands(refs.size());
    std::ranges::transform(refs, operands.begin(), [this](ops::Ref ref) { return TypeOf(ref); });
    const ops::BoundOp op(*primitive, *ops::FindOp(primitive->name()));
    const AbstractBasePtr results = ops::InferOp(op, operands, scope_);
    total_ += Count({op, operands, results});
    return Add(results);
  }

 private:
  ops::Ref Add(AbstractBasePtr type) {
    types_.push_back(std::move(type));
    return {types_.size() - 1};
  }

  symbolic::Facts facts_;
  ops::Scope scope_{.facts = &facts_};
  AbstractBasePtrList types_;
  Dim total_ = 0;
};

Dim Count(const Use &use) {
  using enum ops::Flops::Formula;
  const ops::Flops flops = use.op.def().flops;
  if (flops.is_free()) return 0;
  // These count for quantised operands too.
  if (flops.formula == kMatrixProduct) return MatrixProduct(use);
  if (flops.formula == kConvolution) return Convolution(use);
  if (flops.formula == kProjectedAttention) return ProjectedAttention(use);
  if (std::ranges::none_of(use.operands, MayBeFloating) && !MayBeFloating(use.results)) return 0;
  switch (flops.formula) {
    case kResult:
      return flops.count * Product(use.Result());
    case kOperand:
      return Product(use.First());
    case kPool:
      return Pool(use);
    case kTransposedConvolution:
      return TransposedConvolution(use);
    case kConvolutionGradient:
      return ConvolutionGradient(use);
    case kRecurrence:
      return Recurrence(use);
    case kAttention:
      return Attention(use);
    default:
      break;
  }
  if (use.op.def().expand != nullptr) return ExpansionCounter().Run(use);
  // It only fills a tensor.
  if (std::ranges::none_of(use.operands, MayBeFloating) && use.op.def().operands.size() < 2) return 0;
  throw ValueError("the op has no formula");
}

}  // namespace

std::optional<Dim> KnownFlopsOf(const CNode &node) {
  const ops::OpDef *def = OpOf(node);
  if (def == nullptr || node.abstract() == nullptr) return std::nullopt;
  if (def->flops.is_free()) return 0;
  AbstractBasePtrList operands;
  operands.reserve(node.size());
  for (const AnfNodePtr &operand : std::span(node.inputs()).subspan(1)) {
    if (operands.emplace_back(operand->abstract()) == nullptr) return std::nullopt;
  }
  try {
    return Count({ops::BoundOp(*node.primitive(), *def), operands, node.abstract()});
  } catch (const std::exception &) {
    return std::nullopt;
  }
}

}  // namespace mindspore::compiler
