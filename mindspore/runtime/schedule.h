#pragma once

// A lowered graph as a list of steps over slots. Nothing in it depends on the input sizes.

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ir/func_graph.h"
#include "kernels/arena_plan.h"
#include "kernels/kernel.h"
#include "runtime/container_ops.h"
#include "runtime/device.h"
#include "runtime/growth.h"

namespace mindspore::runtime {

class Program;

/// Where a tensor lives while the program runs.
struct Slot {
  enum class Home : uint8_t {
    kConstant,
    /// Its elements are formulas of the input sizes.
    kFormula,
    kInput,
    kArena,
    /// Allocated on each run: a result, or a tensor whose size depends on data.
    kHeap,
    /// The storage of `base`, seen with another shape.
    kView,
  };

  Home home;
  abstract::AbstractTensorPtr type;
  kernels::Array array;
  /// Whether the shape comes from the type's formulas, and not from running the rule.
  bool planned = false;
  /// Whether it lies in memory that the host cannot read. It is then a constant, or in the arena, or a view of those.
  bool on_device = false;
  /// The axes from the slowest in memory on. Empty for row-major.
  kernels::Extents order;
  /// For a view, the slot that owns the storage.
  Slot *base = nullptr;
  /// For the arena, the buffer. Slots that are computed in place share one.
  size_t buffer = 0;
  size_t last_use = 0;
  /// Whether the latest plan gave it another shape.
  bool resized = false;
  /// For a sequence or an optional, its type. `type` then says nothing.
  AbstractBasePtr container;

  Slot &Root() { return base != nullptr ? *base : *this; }
};

struct Step {
  /// How messages name the node.
  std::string title;
  std::vector<Slot *> inputs;
  std::vector<Slot *> outputs;
  /// Null for a view, for control flow and for an op on containers.
  std::unique_ptr<kernels::Kernel> kernel;
  ContainerOp container_op = nullptr;
  /// The operands of `container_op`.
  kernels::Call call;
  /// The two branches of an If, or the body of a loop, which is null if it cannot run.
  std::vector<std::unique_ptr<Program>> branches;
  /// For a loop. The inputs start with the limit and the condition, where it has them.
  struct {
    std::shared_ptr<const ops::BoundOp> op;
    bool has_limit = false;
    bool has_condition = false;
  } loop;
  /// Whether the rule runs on the actual operands each time.
  bool configures = false;
  /// Whether the output may overwrite an input that nothing else needs.
  bool may_work_in_place = false;
  /// For a Concat that appends to an argument of a loop's body.
  std::optional<Growth> growth;
  /// Heap slots that no later step needs.
  std::vector<Slot *> releases;
  /// For a profile.
  struct {
    std::string op;
    std::string where;
    Dim flops;
    int64_t weight_bytes = 0;
  } work;

  bool Applies(std::string_view op) const { return kernel != nullptr && kernel->call().op().def().name == op; }
  bool is_view() const { return kernel == nullptr && container_op == nullptr && branches.empty(); }
};

struct ScheduleOptions {
  Device *device;
  std::shared_ptr<kernels::Environment> environment;
  /// For the kernels of a device with memory of its own, and otherwise null.
  std::shared_ptr<kernels::Environment> device_environment;
  bool debug = false;
  /// Whether tensors may lie in memory in other orders than row-major.
  bool chooses_layouts = true;
  /// A branch has conditions that nothing checks before it runs, so its rules run with it.
  bool in_branch = false;
};

struct Schedule {
  std::deque<Slot> slots;
  std::vector<Step> steps;
  std::vector<Slot *> inputs;
  std::vector<Slot *> outputs;
  /// For each buffer of the host's arena, and of the device's.
  std::vector<kernels::Lifetime> lifetimes;
  std::vector<kernels::Lifetime> device_lifetimes;
};

/// Chooses the kernels and the layouts. Throws for an op without a kernel.
Schedule MakeSchedule(const FuncGraph &graph, const ScheduleOptions &options);

/// Spares the copies that `Load` and `Assign` make, where the order of the steps allows.
void UpdateInPlace(Schedule &schedule);

/// Works out when each slot's storage is free, and which steps can work in place.
void AssignStorage(Schedule &schedule);

}  // namespace mindspore::runtime
