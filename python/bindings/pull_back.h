#pragma once

// The ops that give the gradients of one eager application. Python applies them, so that it can record them in turn.

#include "kernels/copy.h"
#include "kernels/eager.h"
#include "ops/op_tape.h"
#include "ops/registry.h"
#include "values.h"

namespace mindspore {

inline PrimitivePtr PrimitiveOf(py::handle op, const py::dict &attrs) {
  if (py::isinstance<py::str>(op)) return MakePrimitive(op.cast<std::string_view>(), attrs);
  return op.cast<PrimitivePtr>();
}

inline kernels::Operand EagerOperand(py::handle operand) {
  return py::isinstance<py::array>(operand) ? kernels::Operand(ViewOf(operand.cast<py::array>()))
                                            : kernels::Operand(PlainOperand(operand));
}

/// A step is a primitive with the numbers of its operands, or None with a constant.
class Recipe final : public ops::Builder {
 public:
  /// The values that the caller has come first.
  explicit Recipe(size_t given) : count_(given) {}

  ops::Ref Constant(const ValuePtr &value) override { return Add(py::none(), Plain(value)); }
  ops::Ref Apply(const PrimitivePtr &primitive, std::span<const ops::Ref> operands) override {
    py::list numbers;
    for (const ops::Ref operand : operands) numbers.append(operand.id);
    return Add(py::cast(primitive), numbers);
  }
  const py::list &steps() const { return steps_; }

 private:
  static py::object Plain(const ValuePtr &value) {
    const kernels::Operand operand(value);
    if (operand.array) return ToNumPy(kernels::Duplicate(*operand.array));
    if (const auto *dtype = value->as<Type>()) return py::str(DTypeName(dtype->type_id()));
    if (value != kNone) throw ValueError(fmt::format("its gradient needs the constant {}", value->ToString()));
    return py::none();
  }

  ops::Ref Add(const py::object &primitive, const py::object &details) {
    steps_.append(py::make_tuple(primitive, details));
    return {count_++};
  }

  py::list steps_;
  size_t count_;
};

/// The steps, and for each operand the number of its gradient, or None for zeros. The values are numbered through the
/// operands, the results, the results' gradients and the steps.
inline py::tuple PullBack(py::handle op, const py::list &operands, const py::dict &attrs,
                          const std::vector<bool> &needs, const std::vector<bool> &has_gradient) {
  Recipe recipe(operands.size() + 2 * has_gradient.size());
  ops::OpTape tape(recipe, symbolic::Context::Create());
  const PrimitivePtr primitive = PrimitiveOf(op, attrs);
  const ops::OpDef &def = *ops::FindOp(primitive->name());
  std::vector<ops::Ref> values;
  for (size_t i = 0; i < operands.size(); ++i) {
    const kernels::Operand operand = EagerOperand(operands[i]);
    const AbstractBasePtr type = operand.array ? kernels::Describe(*operand.array) : operand.value;
    values.push_back(tape.Given({i}, type, needs[i] && !ops::IgnoresOperand(def, i)));
  }
  const std::vector<ops::Ref> results = tape.Forward(primitive, values);
  for (size_t i = 0; i < has_gradient.size(); ++i) {
    tape.Reuse(results[i], {operands.size() + i});
    if (!has_gradient[i]) continue;
    const ops::Ref gradient{operands.size() + has_gradient.size() + i};
    tape.Accumulate(results[i], tape.Given(gradient, tape.TypeOf(results[i]), false));
  }
  tape.Reverse();
  py::list gradients;
  for (const ops::Ref value : values) {
    const std::optional<ops::Ref> gradient = tape.BuiltGradient(value);
    gradients.append(gradient ? py::cast(gradient->id) : py::none());
  }
  return py::make_tuple(recipe.steps(), gradients);
}

}  // namespace mindspore
