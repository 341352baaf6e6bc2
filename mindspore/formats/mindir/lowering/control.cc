// Branches and loops, which MindSpore has as a Switch between functions and as recursion.

#include "formats/mindir/lowering/builder.h"
#include "formats/mindir/lowering/lower.h"
#include "utils/text.h"

namespace mindspore::mindir::lowering {
namespace {

Val NameOf(const FuncGraph &function) {
  return AnfNodePtr(NewValueNode(ValuePtr(std::make_shared<FunctionName>(function.name()))));
}

}  // namespace

Vals Builder::AddInputs(const AbstractBasePtrList &types) {
  Vals inputs;
  for (const AbstractBasePtr &type : types) inputs.emplace_back(graph_->add_parameter()).node()->set_abstract(type);
  return inputs;
}

Val Builder::Function(std::string_view role, const AbstractBasePtrList &types, Body body) {
  const auto function = std::make_shared<FuncGraph>(fmt::format("{}_{}", role, shared_.functions.size()));
  shared_.functions.push_back(function);
  Builder inner(function, shared_);
  inner.origin_ = origin_;
  function->set_output(body(inner, inner.AddInputs(types)).node());
  return NameOf(*function);
}

Val Builder::Choose(const Val &condition, const Val &yes, const Val &no, const Vals &arguments,
                    const AbstractBasePtr &type) {
  // The type of a Switch follows from its operands when it is written.
  return Invoke(Emit("Switch", {AsScalar(condition), yes, no}, nullptr), arguments, type);
}

Val Builder::Loop(const Val &condition, const Vals &arguments, const AbstractBasePtrList &types,
                  const AbstractBasePtr &type, Body body) {
  const auto *state = type->as<abstract::AbstractSequence>();
  if (state == nullptr) throw Unsupported("the type of the loop's state is not known");
  const int64_t count = std::ssize(state->elements());
  AbstractBasePtrList with_condition = {TensorOf(kNumberTypeBool, {})};
  with_condition.insert(with_condition.end(), types.begin(), types.end());

  const Val loop = Function("loop", with_condition, [&](Builder &head, const Vals &inputs) {
    const Val again = head.Function("body", types, [&](Builder &inner, const Vals &current) {
      Vals next = inner.Items(body(inner, current));
      next[0] = inner.AsScalar(next[0]);
      next.insert(next.end(), current.begin() + count, current.end());
      return inner.Invoke(NameOf(*head.graph()), next, type);
    });
    const Val done = head.Function("exit", types, [&](Builder &inner, const Vals &last) {
      return inner.MakeTuple({last.begin(), last.begin() + count});
    });
    return head.Choose(inputs[0], again, done, {inputs.begin() + 1, inputs.end()}, type);
  });
  Vals first = {AsScalar(condition)};
  first.insert(first.end(), arguments.begin(), arguments.end());
  return Invoke(loop, first, type);
}

}  // namespace mindspore::mindir::lowering
