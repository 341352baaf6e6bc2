#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <span>

#include "compiler/report.h"
#include "runtime/executable.h"
#include "runtime/schedule.h"

namespace mindspore::runtime {

/// Runs a schedule. When the input sizes change it evaluates the shapes' formulas and lays out the arena again; a run
/// at the same sizes only executes kernels.
class Program {
 public:
  /// `conditions` are checked whenever the sizes change.
  Program(const FuncGraph &graph, const ScheduleOptions &options, std::vector<compiler::Requirement> conditions = {});

  /// `sizes` must fit `arguments` and meet the graph's conditions.
  std::vector<kernels::Array> Run(std::span<const kernels::Array> arguments, const symbolic::Bindings &sizes,
                                  std::vector<StepProfile> *profile = nullptr);

  /// Says that the next runs are the trips of one loop, whose earlier results nobody else holds.
  void BeginTrips();
  MemoryUse memory_use() const;

 private:
  /// The intermediate tensors on the host, or those on the device.
  struct Arena {
    Arena(const std::vector<kernels::Lifetime> &lifetimes, kernels::Environment &shared, bool device)
        : environment(&shared), on_device(device), planner(lifetimes), buffer_sizes(lifetimes.size()) {}

    kernels::Environment *environment;
    bool on_device;
    kernels::ArenaPlanner planner;
    std::vector<size_t> buffer_sizes;
    kernels::Array block;
    size_t bytes = 0;
  };

  void Plan(const symbolic::Bindings &sizes);
  void PlanArena(Arena &arena);
  int64_t ValueOf(Dim dim);
  void Execute(Step &step);
  void ControlFlow(const Step &step);
  void VerifyShape(const Slot &slot);
  void VerifyContents(const Slot &slot);

  ScheduleOptions options_;
  std::vector<compiler::Requirement> conditions_;
  Schedule schedule_;
  std::vector<Arena> arenas_;
  bool assigns_;
  symbolic::Bindings sizes_;
  /// False before the first run and after a failed one, when no shape can be trusted.
  bool planned_ = false;
  /// The formulas evaluated so far at `sizes_`.
  absl::flat_hash_map<Dim, int64_t> values_;
};

}  // namespace mindspore::runtime
