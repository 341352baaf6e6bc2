#include "runtime/executable.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/ranges.h>

#include "compiler/assumptions.h"
#include "compiler/labels.h"
#include "compiler/lower.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"
#include "kernels/strings.h"
#include "runtime/containers.h"
#include "runtime/device.h"
#include "runtime/fusion/fuse.h"
#include "runtime/lane.h"
#include "utils/text.h"
#include "utils/work.h"

namespace mindspore::runtime {
namespace {

constexpr std::string_view kLayoutPass = "layout";
constexpr std::string_view kCachesPass = "caches";
/// Further threads wait for the first lane.
constexpr size_t kMaxLanes = 64;
/// Of one lane's schedules. Each has an arena.
constexpr size_t kMaxVariants = 4;

/// Strings, containers and elements of fewer than 8 bits stay on the host.
bool MayLieOnDevice(const Array &array) { return DTypeBits(array.dtype()) >= 8; }

void CheckOptions(const CompileOptions &options) {
  if (options.threads < 0 || options.threads > kMaxThreads) {
    throw UsageError("the number of threads must be from 1 to " + std::to_string(kMaxThreads));
  }
  for (const std::string &skipped : options.skipped_passes) {
    if (const std::vector<std::string> names = PassNames(); std::ranges::find(names, skipped) == names.end()) {
      throw UsageError(fmt::format("there is no pass called '{}', only {}", Escaped(skipped), fmt::join(names, ", ")));
    }
  }
}

/// Whether one run can change what the next gives. Random numbers without a seed have no order to keep.
bool HasState(const FuncGraph &graph) {
  return std::ranges::any_of(graph.order_list(), [](const CNodePtr &node) {
    for (const AnfNodePtr &input : node->inputs()) {
      if (const auto inner = GetValueNode<FuncGraphPtr>(input); inner != nullptr && HasState(*inner)) return true;
    }
    const ops::OpDef *def = compiler::OpOf(*node);
    if (def == nullptr || !def->impure || node->IsApply(prim::kPrimRequire) || node->IsApply(prim::kPrimLoad))
      return false;
    return def->FindAttr("seed") == nullptr || node->primitive()->GetAttr("seed") != nullptr;
  });
}

}  // namespace

std::vector<std::string> PassNames() {
  std::vector<std::string> names;
  for (const auto &part : {compiler::LoweringPassNames(), FusionPassNames(), {kLayoutPass, kCachesPass}}) {
    names.insert(names.end(), part.begin(), part.end());
  }
  return names;
}

struct Executable::State {
  explicit State(CompileOptions given) : options(std::move(given)), device(DeviceFor(options.device, options.threads)) {
    if (options.debug && device->memory() != nullptr)
      throw UsageError("debug mode runs every node on the host, so it cannot be combined with " + options.device);
    if (!device->WidensHalves()) options.skipped_passes.emplace_back(compiler::kHalvesPass);
  }

  bool Runs(std::string_view pass) const { return std::ranges::count(options.skipped_passes, pass) == 0; }

  std::shared_ptr<Prepared> Prepare(const FuncGraphPtr &graph, bool assumes) const {
    // Lanes are made during runs, when another thread may be computing in the graph's own context.
    compiler::LowerOptions lowering{.skipped = options.skipped_passes,
                                    .assumes = assumes,
                                    .context = symbolic::Context::Create(),
                                    .expands_halves = device->memory() != nullptr};
    if (!options.debug) lowering.keeps = NodesForFusion(*graph, *device, options.skipped_passes);
    auto prepared = std::make_shared<Prepared>();
    compiler::LoweredGraph &lowered = prepared->lowered =
      compiler::Lower(graph, device->name(), !options.debug, lowering);
    if (!options.debug)
      lowered.graph = Fuse(std::move(lowered.graph), *device, options.skipped_passes, prepared->derived);
    return prepared;
  }

  void Equip(Lane &lane) const {
    lane.scheduling = {.device = device.get(),
                       .environment = std::make_shared<kernels::Environment>(options.memory, device->splitter()),
                       .debug = options.debug,
                       .chooses_layouts = Runs(kLayoutPass)};
    if (device->memory() != nullptr)
      lane.scheduling.device_environment = std::make_shared<kernels::Environment>(device->memory());
    lane.usual = std::make_unique<Compiled>(usual, lane.scheduling);
  }

  /// For all that lanes share and that changes: formulas, packed weights and labels.
  [[nodiscard]] auto TakeTurnToBuild() {
    building.Take();
    return absl::Cleanup([this] { building.Release(); });
  }

  Lane &TakeLane(bool any) {
    const auto taken = [this](Lane &lane, bool was_abandoned) -> Lane & {
      if (was_abandoned && lane.usual != nullptr)
        *lane.scheduling.environment = kernels::Environment(options.memory, device->splitter());
      return lane;
    };
    for (size_t i = 0; any && i < lanes.size(); ++i) {
      if (const std::optional<bool> was_abandoned = lanes[i].turn.TryToTake()) return taken(lanes[i], *was_abandoned);
    }
    return taken(lanes[0], lanes[0].turn.Take());
  }

  /// The form of the graph that takes these arguments, and their sizes.
  std::pair<Compiled *, const symbolic::Bindings *> FormFor(Lane &lane, std::span<const Array> arguments) {
    try {
      return {lane.usual.get(), &lane.usual->signature.Bind(arguments)};
    } catch (const BrokenAssumption &) {
      if (source == nullptr) throw;
    } catch (const BrokenLabel &) {
      if (!labels_are_hints) throw;
    }
    try {
      if (lane.cautious) return {lane.cautious.get(), &lane.cautious->signature.Bind(arguments)};
    } catch (const BrokenLabel &) {
      lane.cautious.reset();
    }
    const auto turn = TakeTurnToBuild();
    if (labels_are_hints) {
      std::vector<std::vector<int64_t>> shapes;
      shapes.reserve(arguments.size());
      for (const Array &argument : arguments) shapes.emplace_back(argument.shape().begin(), argument.shape().end());
      compiler::LoosenLabels(*source, shapes);
    }
    lane.cautious = std::make_unique<Compiled>(Prepare(source, false), lane.scheduling);
    return {lane.cautious.get(), &lane.cautious->signature.Bind(arguments)};
  }

  Program &ProgramFor(Lane &lane, Compiled &form, bool extends_caches, const std::vector<bool> &on_device) {
    if (!extends_caches && on_device.empty()) return form.program;
    const std::tuple<const Prepared *, bool, std::vector<bool>> key(form.prepared.get(), extends_caches, on_device);
    if (const auto found = lane.variants.find(key); found != lane.variants.end()) return found->second->program;
    const auto turn = TakeTurnToBuild();
    if (lane.variants.size() == kMaxVariants) lane.variants.clear();
    ScheduleOptions scheduling = lane.scheduling;
    scheduling.extends_caches = extends_caches;
    scheduling.arguments_on_device = on_device;
    return lane.variants.emplace(key, std::make_unique<Compiled>(form.prepared, scheduling)).first->second->program;
  }

  /// Empty if all are the host's.
  std::vector<bool> WhichAreOnDevice(std::span<const Array> arguments) const {
    std::vector<bool> on_device;
    for (size_t i = 0; i < arguments.size(); ++i) {
      const kernels::MemorySpace *space = arguments[i].space();
      if (space == nullptr) continue;
      const std::shared_ptr<DeviceMemory> own = device->memory();
      if (space != own.get()) {
        throw UsageError(fmt::format("the input '{}' is on {}, but the model is compiled for {}",
                                     Escaped(lanes[0].usual->signature.inputs()[i].name), space->name(),
                                     own != nullptr ? own->name() : "the CPU"));
      }
      on_device.resize(arguments.size());
      on_device[i] = true;
    }
    return on_device;
  }

  std::vector<Array> Run(Lane &lane, std::span<const Array> arguments, std::vector<StepProfile> *profile,
                         std::vector<size_t> *extended) {
    if (lane.usual == nullptr) {
      const auto turn = TakeTurnToBuild();
      Equip(lane);
    }
    const auto [form, sizes] = FormFor(lane, arguments);
    if (form->prepared->derived.AreStale()) {
      const auto turn = TakeTurnToBuild();
      form->prepared->derived.Refresh();
    }
    const std::vector<bool> on_device = WhichAreOnDevice(arguments);
    Program &program = ProgramFor(lane, *form, false, on_device);
    if (extended == nullptr || program.caches().empty() || !Runs(kCachesPass))
      return program.Run(arguments, *sizes, profile);
    const bool decodes = lane.caches.AreGivenBack(program.caches(), arguments);
    Program &chosen = decodes ? ProgramFor(lane, *form, true, on_device) : program;
    std::vector<Array> results = chosen.Run(arguments, *sizes, profile);
    lane.caches.Remember(chosen.caches(), results);
    if (decodes) std::ranges::transform(chosen.caches(), std::back_inserter(*extended), &Cache::output);
    return results;
  }

  CompileOptions options;
  std::unique_ptr<Device> device;
  std::shared_ptr<Prepared> usual;
  /// The graph as it was given, from which a lane's cautious form is made. Its labels only ever get looser, so that
  /// happens a few times at most.
  FuncGraphPtr source;
  bool labels_are_hints = false;
  bool runs_at_once = false;
  Turn building;
  std::vector<Lane> lanes;
};

Executable::Executable(const FuncGraphPtr &graph, const CompileOptions &options) {
  const AtWork working;
  MS_EXCEPTION_IF_NULL(graph);
  CheckOptions(options);
  state_ = std::make_unique<State>(options);
  state_->usual = state_->Prepare(graph, true);
  const compiler::LoweredGraph &lowered = state_->usual->lowered;
  state_->runs_at_once = options.memory == nullptr && state_->device->memory() == nullptr && !HasState(*lowered.graph);
  state_->lanes = std::vector<Lane>(state_->runs_at_once ? kMaxLanes : 1);
  state_->device->Launch([&] { state_->Equip(state_->lanes[0]); });
  if (options.was_traced) return;
  state_->labels_are_hints = graph->attrs().contains(compiler::kLabelsAreHints) && compiler::LabelsRelateSizes(*graph);
  if (state_->labels_are_hints || std::ranges::any_of(lowered.assumptions, compiler::IsAtRisk)) {
    state_->source = compiler::InlineCalls(graph);
  }
}
Executable::Executable(Executable &&other) noexcept = default;
Executable &Executable::operator=(Executable &&other) noexcept = default;
Executable::~Executable() = default;

const std::vector<compiler::NamedType> &Executable::inputs() const {
  return state_->lanes[0].usual->signature.inputs();
}

std::vector<Array> Executable::Run(const std::map<std::string, Array> &inputs) { return Run(inputs, nullptr); }

std::vector<Array> Executable::Run(const std::map<std::string, Array> &inputs, std::vector<StepProfile> *profile,
                                   std::vector<size_t> *extended) {
  const AtWork working;
  Lane &lane = state_->TakeLane(state_->runs_at_once);
  const absl::Cleanup leave = [&lane] { lane.turn.Release(); };
  const std::vector<Array> arguments = state_->lanes[0].usual->signature.Arrange(inputs);
  const kernels::StringScope strings;
  std::vector<Array> results;
  state_->device->Launch([&] {
    results = state_->Run(lane, arguments, profile, extended);
    if (std::ranges::none_of(arguments, &Array::space)) return;
    for (Array &result : results) {
      if (result.space() == nullptr && MayLieOnDevice(result)) result = Retained(result, *state_->device->memory());
    }
  });
  for (Array &result : results) result = Detached(std::move(result), lane.scheduling.environment->memory());
  return results;
}

Array Executable::Upload(const Array &array) {
  const AtWork working;
  if (state_->device->memory() == nullptr) throw UsageError("this model runs in the host's memory");
  if (!MayLieOnDevice(array)) throw TypeError(fmt::format("{} cannot lie on a device", ValueText(array)));
  return Retained(array, *state_->device->memory());
}

MemoryUse Executable::memory_use() const {
  const AtWork working;
  Lane &lane = state_->TakeLane(false);
  const absl::Cleanup leave = [&lane] { lane.turn.Release(); };
  return lane.usual->program.memory_use();
}

}  // namespace mindspore::runtime
