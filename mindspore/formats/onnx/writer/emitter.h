#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>

#include "formats/onnx/writer/model.h"
#include "ops/expansion.h"
#include "symbolic/facts.h"

namespace mindspore::onnx::writer {

using Integers = std::vector<int64_t>;

/// One use of an op. Every operand is a tensor, a dtype or `kAbsent`.
struct Application {
  const ops::OpDef *def = nullptr;
  AttrMap attrs;
  Refs operands;
  AbstractBasePtr type;

  const ops::Port &PortOf(size_t operand) const { return def->operands[std::min(operand, def->operands.size() - 1)]; }
};

/// Turns each op that it is given into nodes of one opset. What it cannot, it refuses by a ValueError with the reason.
class Emitter final : public ops::Builder {
 public:
  /// `facts` hold wherever the model runs.
  Emitter(Model &model, symbolic::ContextPtr context, const symbolic::Facts &facts);

  int64_t opset() const { return model_.opset; }
  Item &operator[](Ref value) const { return model_.values[value.id]; }
  size_t value_count() const { return model_.values.size(); }
  const abstract::AbstractTensor &TensorTypeOf(Ref tensor) const;
  /// The elements of an integer tensor, if they are the same for all inputs.
  std::optional<Integers> Known(Ref value) const;

  /// Where the nodes go from now on, and what they come from.
  Graph *graph = nullptr;
  const CNode *source = nullptr;

  Ref Constant(const ValuePtr &value) override;
  Ref Weight(const tensor::TensorPtr &value, const std::string &name);
  /// A constant, if `type` knows all the elements of an integer or bool tensor.
  std::optional<Ref> KnownConstant(const AbstractBasePtr &type);
  Ref Tuple(Refs parts);
  /// A value that a node or a caller is yet to give. A number becomes a tensor of rank 0.
  Ref Declare(const AbstractBasePtr &type);
  /// The tensors in a value, however deep in tuples.
  Refs Tensors(Ref value) const;

  /// Several results come as a tuple.
  Ref Apply(const PrimitivePtr &primitive, std::span<const Ref> operands) override;
  /// The same where the type of the result is known already.
  Ref Apply(const Primitive &primitive, std::span<const Ref> operands, AbstractBasePtr type);
  Ref Op(std::string_view name, const Refs &operands, const AttrMap &attrs = {});
  Ref Cast(Ref value, TypeId dtype);
  Ref Ints(const Integers &values);
  /// A tensor of one element with rank 0, or any of rank 0 or 1 with rank 1.
  Ref Scalar(Ref value);
  Ref List(Ref value);

  /// An int64 of rank 0, which is 1 where a Require fails and else 0.
  Ref Breaks(const Primitive &require, const Refs &integers);
  /// `value`, by a way that ends the run if `broken` is 1. ONNX has no operator that asserts.
  Ref Guarded(Ref value, Ref broken);

  /// Computes with `carrier` in the place of `dtype`, and converts the results back.
  Ref Through(const Application &application, TypeId dtype, TypeId carrier);
  /// The op's operator without its rewrite, for a rewrite that builds on the results.
  Ref AsOperator(Application application);
  /// Adds a node as it is, and gives its result.
  Ref Add(Node node, const AbstractBasePtr &type);

 private:
  Refs Bound(const ops::OpDef &def, std::span<const Ref> operands);
  Ref Write(const Application &application);
  AbstractBasePtr Inferred(const Application &application) const;
  bool IsSmallConstant(Ref value) const;
  Ref NewValue(Item item);

  Model &model_;
  symbolic::ContextPtr context_;
  const symbolic::Facts &facts_;
  absl::flat_hash_map<std::string, Ref> small_constants_;
  absl::flat_hash_map<const tensor::Tensor *, Ref> stored_;
};

}  // namespace mindspore::onnx::writer
