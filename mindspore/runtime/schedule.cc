#include "runtime/schedule.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <numeric>

#include "compiler/check.h"
#include "compiler/findings.h"
#include "compiler/flops.h"
#include "compiler/formula_constant.h"
#include "kernels/eager.h"
#include "ops/primitive_c.h"
#include "runtime/container_inputs.h"
#include "runtime/fusion/fused_op.h"
#include "runtime/layout.h"
#include "runtime/program.h"
#include "runtime/transfers.h"
#include "utils/text.h"

namespace mindspore::runtime {
namespace {

using abstract::AbstractSequence;
using abstract::AbstractTensorPtr;
using Home = Slot::Home;

constexpr std::string_view kAppendToCache = "microsoft.AppendToCache";

/// What a node stands for: a tensor, a tuple, or something that only the compiler needs.
struct Held {
  Slot *slot = nullptr;
  std::vector<Held> items;
  AbstractBasePtr other;

  void AppendSlots(std::vector<Slot *> &slots) const {
    if (slot != nullptr) slots.push_back(slot);
    for (const Held &item : items) item.AppendSlots(slots);
  }
};

class Scheduler {
 public:
  explicit Scheduler(const ScheduleOptions &options) : options_(options) {}

  Schedule Run(const FuncGraph &graph) && {
    for (const AnfNodePtr &input : graph.get_inputs()) {
      (held_[input.get()] = NewSlots(input->abstract(), Home::kInput)).AppendSlots(schedule_.inputs);
    }
    for (size_t i = 0; i < options_.arguments_on_device.size(); ++i) {
      schedule_.inputs[i]->on_device = options_.arguments_on_device[i] && schedule_.inputs[i]->planned;
    }
    FindResults(graph.output());
    for (const CNodePtr &node : graph.order_list()) {
      const bool only_gives = results_.contains(node.get()) && node->IsApply(prim::kPrimMakeTuple);
      for (const AnfNodePtr &operand : node->inputs()) {
        if (!only_gives || !operand->is_cnode()) ++uses_[operand.get()];
      }
    }
    for (const CNodePtr &node : graph.order_list()) {
      const std::string title = compiler::NodeTitle(node->primitive()->written_name(), node->Where());
      try {
        Held held = Application(*node, title);
        held_[node.get()] = std::move(held);
      } catch (const Error &) {
        RethrowWithin(title);
      }
    }
    std::vector<Slot *> results;
    HeldBy(graph.output()).AppendSlots(results);
    absl::flat_hash_set<const Slot *> given;
    for (Slot *computed : results) {
      Slot &result = GivesOnDevice() ? *computed : transfers_.AsResult(*computed);
      schedule_.outputs.push_back(result.home == Home::kHeap && given.insert(&result).second ? &result
                                                                                             : Duplicate(result));
    }
    for (const auto &[input, output] : caches_) {
      schedule_.caches.push_back(
        {static_cast<size_t>(std::ranges::find(schedule_.inputs, input) - schedule_.inputs.begin()),
         static_cast<size_t>(std::ranges::find(schedule_.outputs, output) - schedule_.outputs.begin())});
    }
    UpdateInPlace(schedule_);
    AssignStorage(schedule_);
    return std::move(schedule_);
  }

 private:
  bool GivesOnDevice() const { return !options_.arguments_on_device.empty(); }

  /// The nodes whose tensors the caller gets. They are computed straight into storage of their own.
  void FindResults(const AnfNodePtr &node) {
    if (!results_.insert(node.get()).second) return;
    if (IsPrimitiveCNode(node, prim::kPrimDepend) || IsPrimitiveCNode(node, prim::kPrimTupleGetItem))
      return FindResults(node->as<CNode>()->input(1));
    if (!IsPrimitiveCNode(node, prim::kPrimMakeTuple)) return;
    for (const AnfNodePtr &item : node->as<CNode>()->inputs()) FindResults(item);
  }

  Slot &NewSlot(const AbstractTensorPtr &type, Home home) {
    if (type->dtype() == kTypeUnknown) throw TypeError("it needs a value of unknown dtype");
    const bool planned = type->is_exact() && !options_.runs_all_rules;
    if (home == Home::kArena && !planned) home = Home::kHeap;
    return schedule_.slots.emplace_back(Slot{home, type, kernels::Array(type->dtype()), planned});
  }

  Slot &ContainerSlot(const AbstractBasePtr &type, Home home) {
    if (!IsRunnableContainer(*type)) throw TypeError(fmt::format("{} can be checked, but not computed with", *type));
    return schedule_.slots.emplace_back(Slot{.home = home == Home::kInput ? home : Home::kHeap,
                                             .type = abstract::AbstractTensor::Unknown()->cast<AbstractTensorPtr>(),
                                             .array = kernels::Array(),
                                             .container = type});
  }

  Held NewSlots(const AbstractBasePtr &type, Home home) {
    if (const auto tensor = type->cast<AbstractTensorPtr>()) return {&NewSlot(tensor, home)};
    if (type->isa<abstract::AbstractContainer>()) return {&ContainerSlot(type, home)};
    Held held{.other = type};
    if (const auto *items = type->as<AbstractSequence>()) {
      for (const AbstractBasePtr &item : items->elements()) held.items.push_back(NewSlots(item, home));
    }
    return held;
  }

  const Held &HeldBy(const AnfNodePtr &node) {
    if (const auto found = held_.find(node.get()); found != held_.end()) return found->second;
    Held held = Constant(node->is_value_node() ? GetValueNode(node) : node->as<Parameter>()->default_param());
    return held_[node.get()] = std::move(held);
  }

  Held Constant(const ValuePtr &value) {
    if (const auto *formula = value->as<compiler::FormulaConstant>()) {
      Slot &slot = NewSlot(formula->type(), Home::kFormula);
      slot.array = compiler::ArrayFor(*slot.type);
      kernels::HeapMemoryManager().allocate_memory(slot.array);
      return {&slot};
    }
    if (value == kValueAny) throw ValueError("it needs a value that a fault in the model left undefined");
    if (const auto *items = value->as<ValueSequence>();
        items != nullptr && items->size() != 0 && (*items)[0]->isa<tensor::Tensor>()) {
      Held tuple{.other = value->ToAbstract()};
      for (const ValuePtr &item : items->value()) tuple.items.push_back(Constant(item));
      return tuple;
    }
    const kernels::Operand operand(value);
    if (!operand.array) return {.other = operand.value};
    const ShapeVector shape(operand.array->shape().begin(), operand.array->shape().end());
    Slot &slot = NewSlot(std::make_shared<abstract::AbstractTensor>(operand.array->dtype(), abstract::Shape(shape)),
                         Home::kConstant);
    slot.array = *operand.array;
    return {&slot};
  }

  Held Application(const CNode &node, const std::string &title) {
    if (node.IsApply(prim::kPrimUpdateState)) return {.other = node.abstract()};
    if (node.IsApply(prim::kPrimDepend)) return HeldBy(node.input(1));
    const bool packs = node.IsApply(prim::kPrimMakeTuple) || node.IsApply(prim::kPrimMakeList);
    if (const ValuePtr known = node.abstract()->BuildValue(); known != kValueAny &&
                                                              !node.abstract()->isa<abstract::AbstractTensor>() &&
                                                              (packs || node.IsApply(prim::kPrimTupleGetItem))) {
      return Constant(known);
    }
    std::vector<Held> operands;
    for (const AnfNodePtr &operand : std::span(node.inputs()).subspan(1)) operands.push_back(HeldBy(operand));
    if (packs) return {.items = std::move(operands), .other = node.abstract()};
    if (node.IsApply(prim::kPrimTupleGetItem)) {
      const std::vector<Held> &items = operands[0].items;
      return items.at(kernels::AxisIndex(operands[1].slot->array.ToVector<int64_t>()[0], items.size()));
    }
    Step step{.title = title, .configures = options_.debug || options_.runs_all_rules || compiler::SizesNeedData(node)};
    const compiler::LateSizes *late = compiler::LateSizes::Of(node);
    const bool has_subgraphs = node.IsApply(prim::kPrimIf) || compiler::IsLoop(node);
    Held result = has_subgraphs ? ControlFlow(node, operands, step) : Computation(node, std::move(operands), step);
    if (late != nullptr) step.late_sizes = late->each;
    const auto *fused = node.primitive()->as<FusedOp>();
    step.work = {node.primitive()->written_name(), node.Where(),
                 fused != nullptr ? fused->flops : compiler::FlopsOf(node), fused != nullptr ? fused->weight_bytes : 0};
    schedule_.steps.push_back(std::move(step));
    return result;
  }

  /// Puts the operands of control flow where its sub-graphs get them, and says which arguments are on the device.
  std::vector<bool> BringToSubgraphs(std::vector<Held> &operands, bool may_stay, Step &step) {
    for (const Held &operand : operands) operand.AppendSlots(step.inputs);
    std::vector<bool> on_device;
    for (Slot *&input : step.inputs) {
      const bool stays = may_stay && CrossesOnDevice(*input) && (input->on_device || input->home == Home::kConstant);
      // The first is the condition.
      const bool is_argument = &input != step.inputs.data();
      input = &transfers_.On(stays && is_argument, *input);
      if (may_stay && is_argument) on_device.push_back(stays);
    }
    return on_device;
  }

  Held ControlFlow(const CNode &node, std::vector<Held> &operands, Step &step) {
    const bool may_stay = options_.device_environment != nullptr && BranchesTakeDeviceArrays(node);
    const std::vector<bool> on_device = BringToSubgraphs(operands, may_stay, step);
    for (const size_t i : compiler::SubgraphPositions(node)) {
      const compiler::SubgraphConditions &demands = compiler::ConditionsOf(node, i);
      const compiler::LateSizes *late = compiler::LateSizes::Of(node, compiler::LateSizes::OfArguments(i));
      ScheduleOptions inner = options_;
      inner.runs_all_rules = late == nullptr;
      inner.extends_caches = false;
      inner.arguments_on_device = on_device;
      const Program::Entry entry{demands.conditions(), late != nullptr ? late->each : decltype(late->each)(), true};
      const FuncGraph &graph = *GetValueNode<FuncGraphPtr>(node.input(i));
      step.branches.push_back(demands.can_run() ? std::make_unique<Program>(graph, inner, entry) : nullptr);
    }
    if (compiler::IsLoop(node)) {
      step.loop.op = kernels::Bind(*node.primitive());
      const std::vector<ops::Port> &ports = step.loop.op->def().operands;
      const auto is_given = [&](std::string_view name) {
        const size_t i = std::ranges::find(ports, name, &ops::Port::name) - ports.begin();
        return i < std::min(ports.size(), operands.size()) && operands[i].slot != nullptr;
      };
      step.loop.has_limit = is_given("limit");
      step.loop.has_condition = is_given("condition");
    }
    Held result = NewSlots(node.abstract(), Home::kHeap);
    result.AppendSlots(step.outputs);
    for (Slot *output : step.outputs) output->on_device = may_stay && CrossesOnDevice(*output);
    return result;
  }

  Held Computation(const CNode &node, std::vector<Held> operands, Step &step) {
    std::shared_ptr<const ops::BoundOp> &op = bound_ops_[node.primitive()];
    const auto *fused = node.primitive()->as<FusedOp>();
    if (op == nullptr) op = fused != nullptr ? FusedOp::Bound() : kernels::Bind(*node.primitive());
    if (!operands.empty() && !operands.back().items.empty()) {
      const std::vector<Held> packed = std::move(operands.back().items);
      operands.pop_back();
      operands.insert(operands.end(), packed.begin(), packed.end());
    }
    if (FindContainerOp(op->def().name) != nullptr &&
        (op->def().name != "Identity" || node.abstract()->isa<abstract::AbstractContainer>())) {
      Held result = NewSlots(node.abstract(), Home::kHeap);
      for (Held &operand : operands) Bring(operand, false);
      step = ContainerStep(step.title, op, operands, *result.slot);
      return result;
    }
    const bool is_result = results_.contains(&node);
    Held result =
      NewSlots(node.abstract(), is_result || compiler::LateSizes::Of(node) != nullptr ? Home::kHeap : Home::kArena);
    result.AppendSlots(step.outputs);
    for (const Held &operand : operands) operand.AppendSlots(step.inputs);

    if (!step.configures && !is_result && result.slot != nullptr && !step.inputs.empty()) {
      // What is on the host may yet be copied to a device, and a copy has no gaps.
      const bool may_have_gaps = options_.device_environment == nullptr || step.inputs[0]->on_device;
      if (options_.chooses_layouts && may_have_gaps && CanViewSlice(node, step)) {
        result.slot->home = Home::kView;
        result.slot->base = &step.inputs[0]->Root();
        result.slot->on_device = step.inputs[0]->on_device;
        result.slot->order = step.inputs[0]->order;
        result.slot->has_gaps = true;
        return result;
      }
      std::optional<kernels::Extents> order = OrderAsView(node, *step.inputs[0]);
      if (order && (options_.chooses_layouts || order->empty())) {
        step.inputs.resize(1);
        result.slot->home = Home::kView;
        result.slot->base = &step.inputs[0]->Root();
        result.slot->on_device = step.inputs[0]->on_device;
        result.slot->order = std::move(*order);
        return result;
      }
    }
    const bool on_device = options_.device_environment != nullptr && Place(op, operands, step, fused != nullptr);
    ChooseKernel(op, operands, step, fused, on_device);
    if (on_device && step.Applies("Assign")) step.changes = step.inputs[0]->resident.get();
    if (fused != nullptr && !on_device) step.kept_weights = fused->description.Constants();
    if (is_result && AppendsToCache(node, step)) AddCache(step);
    return result;
  }

  /// The result of such a step becomes read-only, which a list of tokens or of results should not. A cache has heads or
  /// features beside its batch and its length, and the graph computes with it.
  bool AppendsToCache(const CNode &node, const Step &step) {
    if (step.configures) return false;
    const bool appends =
      step.Applies(kAppendToCache) || (step.Applies("Concat") && kFloatTypes.contains(step.inputs[0]->type->dtype()));
    return appends && step.inputs[0]->home == Home::kInput && step.inputs[0]->type->dims().size() >= 3 &&
           step.inputs[0]->type->context() != nullptr && uses_[node.input(1).get()] == 1 && uses_[&node] != 0;
  }

  void AddCache(Step &step) {
    caches_.emplace_back(step.inputs[0], step.outputs[0]);
    if (!options_.extends_caches) return;
    kernels::Extents &order = step.outputs[0]->order;
    order.resize(step.outputs[0]->type->dims().size());
    std::iota(order.begin(), order.end(), 0);
    const bool has_starts = step.Applies(kAppendToCache);
    const auto axis =
      order.begin() + kernels::AxisIndex(has_starts ? 2 : step.kernel->call().Attr<int64_t>("axis"), order.size());
    std::rotate(order.begin(), axis, axis + 1);
    step.inputs[0]->takes_any_strides = true;
    step.growth.emplace(order, has_starts ? &step.inputs[2]->array : nullptr);
  }

  /// Decides whether the step runs on a device with memory of its own, and puts its operands where it needs them.
  bool Place(const std::shared_ptr<const ops::BoundOp> &op, std::vector<Held> &operands, Step &step, bool is_fused) {
    const bool on_device = is_fused || SuitsDevice(step, CallOf(op, operands, step), *options_.device);
    step.inputs.clear();
    for (size_t i = 0; i < operands.size(); ++i) {
      const bool stays = !on_device || (!is_fused && options_.device->StaysOnHost(op->def(), i));
      // The old elements of a weight do not matter to its Assign, which may find the new ones there already.
      if (on_device && i == 0 && op->def().name == "Assign") operands[i].slot = &transfers_.RoomFor(*operands[i].slot);
      Bring(operands[i], !stays).AppendSlots(step.inputs);
    }
    return on_device;
  }

  const Held &Bring(Held &held, bool to_device) {
    if (held.slot != nullptr) held.slot = &transfers_.On(to_device, *held.slot);
    for (Held &item : held.items) Bring(item, to_device);
    return held;
  }

  Step ContainerStep(const std::string &title, const std::shared_ptr<const ops::BoundOp> &op,
                     const std::vector<Held> &operands, Slot &result) const {
    Step step{.title = title,
              .outputs = {&result},
              .container_op = FindContainerOp(op->def().name),
              .call = {.bound_op = op, .environment = options_.environment},
              .configures = true};
    for (const Held &operand : operands) {
      operand.AppendSlots(step.inputs);
      step.call.inputs.push_back(operand.slot != nullptr ? &operand.slot->array : nullptr);
    }
    return step;
  }

  kernels::Call CallOf(const std::shared_ptr<const ops::BoundOp> &op, const std::vector<Held> &operands,
                       const Step &step) const {
    kernels::Call call{.bound_op = op, .environment = options_.environment};
    for (const Held &operand : operands) {
      call.inputs.push_back(operand.slot != nullptr ? &operand.slot->array : nullptr);
      if (operand.other == nullptr) continue;
      call.values.resize(call.inputs.size());
      call.values.back() = operand.other;
    }
    for (Slot *output : step.outputs) call.outputs.push_back(&output->array);
    return call;
  }

  void ChooseKernel(const std::shared_ptr<const ops::BoundOp> &op, const std::vector<Held> &operands, Step &step,
                    const FusedOp *fused = nullptr, bool on_device = false) const {
    kernels::Call call = CallOf(op, operands, step);
    if (on_device) call.environment = options_.device_environment;
    const bool falls_back = options_.device_environment != nullptr && !on_device;
    const kernels::KernelDef def =
      fused != nullptr ? options_.device->KernelOf(fused->description)
                       : kernels::KernelFor(call, falls_back ? kernels::kPortable : options_.device->name());
    for (Slot *output : step.outputs) {
      if (output->home == Home::kArena && options_.chooses_layouts) {
        output->order =
          fused != nullptr && !fused->order.empty() ? fused->order : PreferredOrder(def.layout, step.inputs, *output);
      }
      output->on_device = on_device;
      // The caller gets a copy of such a result.
      if (on_device && !GivesOnDevice()) output->home = Home::kArena;
    }
    step.may_work_in_place = def.elementwise && !step.configures && step.outputs.size() == 1;
    step.kernel = def.make(std::move(call));
  }

  /// A copy of a result that has no storage of its own to give away.
  Slot *Duplicate(Slot &result) {
    if (result.container != nullptr) {
      Slot &same = ContainerSlot(result.container, Home::kHeap);
      schedule_.steps.push_back(
        ContainerStep("output", kernels::Bind(ops::PrimitiveC("Identity")), {Held{&result}}, same));
      return &same;
    }
    Slot &copy = NewSlot(result.type, Home::kHeap);
    Step step{.title = "output", .inputs = {&result}, .outputs = {&copy}, .configures = !copy.planned};
    step.work = {"Identity", "output"};
    ChooseKernel(kernels::Bind(ops::PrimitiveC("Identity")), {Held{&result}}, step, nullptr, result.on_device);
    schedule_.steps.push_back(std::move(step));
    return &copy;
  }

  const ScheduleOptions &options_;
  Schedule schedule_;
  Transfers transfers_{schedule_, options_};
  absl::flat_hash_map<const AnfNode *, Held> held_;
  absl::flat_hash_set<const AnfNode *> results_;
  /// By other nodes than the tuple of the results.
  absl::flat_hash_map<const AnfNode *, size_t> uses_;
  std::vector<std::pair<Slot *, Slot *>> caches_;
  absl::flat_hash_map<const Primitive *, std::shared_ptr<const ops::BoundOp>> bound_ops_;
};

}  // namespace

Schedule MakeSchedule(const FuncGraph &graph, const ScheduleOptions &options) { return Scheduler(options).Run(graph); }

}  // namespace mindspore::runtime
