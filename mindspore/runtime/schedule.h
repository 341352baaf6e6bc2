#pragma once

// A lowered graph as a list of steps over slots. Nothing in it depends on the input sizes.

#include <array>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/late_sizes.h"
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
  /// Whether it lies in memory that the host cannot read.
  bool on_device = false;
  /// The axes from the slowest in memory on. Empty for row-major.
  kernels::Extents order;
  /// For a view, the slot that owns the storage.
  Slot *base = nullptr;
  /// For the arena, the buffer. Slots that are computed in place share one.
  size_t buffer = 0;
  size_t last_use = 0;
  /// The number of steps that reveal late sizes and run before its shape is known.
  size_t stage = 0;
  /// The shape in the latest plan, and whether that is another than before.
  kernels::Extents planned_shape;
  bool resized = false;
  /// For a view, whether it is a part of its base, whose strides its order does not tell.
  bool has_gaps = false;
  /// For an input, whether its users cope with any strides.
  bool takes_any_strides = false;
  /// For a sequence or an optional, its type. `type` then says nothing.
  AbstractBasePtr container;
  /// For a constant or a weight on the device.
  std::shared_ptr<kernels::Resident> resident;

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
  /// For a view, where it starts in its first input.
  int64_t view_offset = 0;
  /// What the shapes of its outputs reveal. The steps after it are planned once it has run.
  std::vector<compiler::LateSize> late_sizes;
  /// Whether the output may overwrite an input that nothing else needs.
  bool may_work_in_place = false;
  /// For a Concat that appends to a cache, or to an argument of a loop's body.
  std::optional<Growth> growth;
  /// The weight on the device that it writes to, or null.
  kernels::Resident *changes = nullptr;
  /// Weights that its kernel reads where they lie on the host, though they are no operands.
  std::vector<tensor::TensorPtr> kept_weights;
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
  /// For a sub-graph that was not checked as a model of its own. Its types cannot be trusted to plan by.
  bool runs_all_rules = false;
  /// Whether a cache's next value extends it where it lies. The axis that grows is then the slowest in memory.
  bool extends_caches = false;
  /// Which arguments come in the device's memory. If it is not empty, the results that are computed there stay there.
  std::vector<bool> arguments_on_device;
};

/// An input that the graph only appends to, and the result of that.
struct Cache {
  size_t input;
  size_t output;
};

/// The steps up to one that reveals late sizes, and the buffers that they are the first to use.
struct Stage {
  size_t first_step = 0;
  size_t end_step = 0;
  std::vector<Slot *> slots;
  /// On the host, and on the device. They count from the first step.
  std::array<std::vector<kernels::Lifetime>, 2> lifetimes;
  /// Stages share a block of memory if the buffers of one are dead when the other begins.
  size_t block = 0;
};

struct Schedule {
  std::deque<Slot> slots;
  std::vector<Step> steps;
  std::vector<Slot *> inputs;
  std::vector<Slot *> outputs;
  std::vector<Stage> stages;
  std::vector<Cache> caches;
};

/// Chooses the kernels and the layouts. Throws for an op without a kernel.
Schedule MakeSchedule(const FuncGraph &graph, const ScheduleOptions &options);

/// Spares the copies that `Load` and `Assign` make, where the order of the steps allows.
void UpdateInPlace(Schedule &schedule);

/// Divides the steps into stages, and works out when each slot's storage is free, and which steps can work in place.
void AssignStorage(Schedule &schedule);

}  // namespace mindspore::runtime
