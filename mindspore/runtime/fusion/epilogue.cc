#include "runtime/fusion/epilogue.h"

#include <map>

#include "runtime/fusion/chains.h"
#include "runtime/fusion/quantized.h"

namespace mindspore::runtime {

using fused::Epilogue;

namespace {

/// Whether a product would rather have the codes that `node` dequantises.
bool FeedsQuantizedProduct(const GraphView &graph, const CNode &node) {
  return OpName(node) == "onnx.DequantizeLinear" && std::ranges::any_of(graph.UsersOf(node), [](const CNodePtr &user) {
           return (OpName(*user) == "onnx.MatMul" || OpName(*user) == "onnx.Conv") &&
                  OpName(*WeightOperand(user->input(2)).node) == "onnx.DequantizeLinear";
         });
}

}  // namespace

Epilogue EpilogueFinder::Run() {
  Epilogue epilogue;
  for (const auto &[op, operand] : {std::pair("Add", Epilogue::kBias),
                                    {"Sub", Epilogue::kMean},
                                    {"Mul", Epilogue::kScale},
                                    {"Add", Epilogue::kShift}}) {
    if (!IsValueNode<None>(operands[operand])) continue;
    if (const AnfNodePtr vector = TakeVector(op)) operands[operand] = vector;
  }
  if (const CNodePtr sum = Next();
      sum != nullptr && OpName(*sum) == "Add" && SameDims(*OtherOperand(*sum, *members.back()), *members.back())) {
    operands[Epilogue::kResidual] = OtherOperand(*sum, *members.back());
    members.push_back(sum);
  }
  if (const CNodePtr relu = Next(); relu != nullptr && OpName(*relu) == "ReLU") {
    members.push_back(relu);
    epilogue.least = 0;
  } else {
    TakeBound("Maximum", epilogue.least);
  }
  TakeBound("Minimum", epilogue.most);
  TakeActivation(epilogue);
  return epilogue;
}

AnfNodePtr EpilogueFinder::TakeVector(std::string_view op) {
  const CNodePtr user = Next();
  const AnfNode &last = *members.back();
  if (user == nullptr || OpName(*user) != op || (op == "Sub" && user->input(1).get() != &last)) return nullptr;
  AnfNodePtr vector = OtherOperand(*user, last);
  if (!LiesAlong(*vector, last, from_end_) && !(HasOneElement(*vector) && SameDims(*user, last))) return nullptr;
  members.push_back(user);
  return vector;
}

bool EpilogueFinder::Fuse(GraphView &graph, std::string name, Fused description, size_t weight_bytes,
                          const AnfNodePtr &input, const AnfNodePtrList &more) {
  AnfNodePtrList all = {input};
  all.insert(all.end(), operands.begin(), operands.end());
  all.insert(all.end(), more.begin(), more.end());
  const CNodePtr root = members.back();
  const FusedOpPtr op = graph.Fuse(root, members, std::move(name), std::move(description), all);
  if (op == nullptr) return false;
  op->weight_bytes = static_cast<int64_t>(weight_bytes);
  root->set_fullname_with_scope(members.front()->fullname_with_scope());
  root->set_debug_info(members.front()->debug_info());
  return true;
}

/// The node of the same dtype that alone uses the last member, after any reshapes that keep the columns.
CNodePtr EpilogueFinder::Next() {
  for (;;) {
    CNodePtr user = graph_.OnlyUser(*members.back());
    if (user == nullptr || DTypeOf(*user) != DTypeOf(*members.back())) return nullptr;
    const bool keeps_columns = !DimsOf(*user).empty() && DimsOf(*user).back() == DimsOf(*members.back()).back();
    if (!may_reshape_ || !IsReshape(*user) || !keeps_columns) return user;
    members.push_back(user);
  }
}

void EpilogueFinder::TakeBound(std::string_view op, float &bound) {
  const CNodePtr user = Next();
  if (user == nullptr || OpName(*user) != op || !SameDims(*user, *members.back())) return;
  const std::optional<float> number = NumberOf(*OtherOperand(*user, *members.back()));
  // Of 0 and -0 the first operand wins, which for the kernel is the sum.
  if (!number || std::isnan(*number) || (*number == 0 && user->input(1) != members.back())) return;
  bound = *number;
  members.push_back(user);
}

/// The longest run of element-wise ops that need only the sum and constants, and of which only the last is used
/// further.
void EpilogueFinder::TakeActivation(Epilogue &epilogue) {
  const CNodePtr sum = members.back();
  CNodes taken = {sum};
  Epilogue longer = epilogue;
  std::multimap<size_t, CNodePtr> uses;
  for (size_t kept = 1;;) {
    for (const CNodePtr &user : graph_.UsersOf(*taken.back())) uses.emplace(graph_.PositionOf(*user), user);
    if (uses.empty() || taken.size() > fused::Chain::kMaxInstructions) return;
    const CNodePtr next = graph_.Free(uses.begin()->second);
    std::optional<fused::Chain> alone =
      next != nullptr && SameDims(*next, *sum) ? AsChain(graph_, *next) : std::nullopt;
    if (!alone || FeedsQuantizedProduct(graph_, *next)) return;
    uses.erase(graph_.PositionOf(*next));
    for (fused::Chain::Operand &operand : alone->instructions[0].operands) {
      const AnfNodePtr &source = next->input(1 + operand.index);
      const size_t place =
        std::ranges::find_if(taken, [&](const CNodePtr &node) { return node == source; }) - taken.begin();
      if (place < taken.size()) {
        operand = {place != 0, place != 0 ? place - 1 : 0, operand.dtype};
        continue;
      }
      const tensor::TensorPtr constant = HasOneElement(*source) ? StoredTensor(source) : nullptr;
      if (constant == nullptr) return;
      longer.constants.push_back(constant);
      operand.index = longer.constants.size();
    }
    longer.activation.instructions.push_back(std::move(alone->instructions[0]));
    taken.push_back(next);
    if (!uses.empty() || DTypeOf(*next) != DTypeOf(*sum)) continue;
    epilogue = longer;
    members.insert(members.end(), taken.begin() + std::exchange(kept, taken.size()), taken.end());
  }
}

}  // namespace mindspore::runtime
