#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <span>

#include "compiler/report.h"
#include "runtime/arenas.h"
#include "runtime/executable.h"
#include "runtime/schedule.h"

namespace mindspore::runtime {

/// Runs a schedule, stage by stage. When the sizes change it evaluates the shapes' formulas and lays out the arena
/// again; a run at the same sizes only executes kernels.
class Program {
 public:
  struct Entry {
    /// Each is checked as soon as its sizes are known, and whenever they change.
    std::vector<compiler::Requirement> conditions;
    /// What the shapes of the arguments reveal.
    std::vector<compiler::LateSize> late_sizes;
    /// Otherwise the caller has checked the arguments, and the conditions on their sizes.
    bool is_subgraph = false;
  };

  Program(const FuncGraph &graph, const ScheduleOptions &options, const Entry &entry);

  /// `sizes` must fit `arguments` and meet the graph's conditions.
  std::vector<kernels::Array> Run(std::span<const kernels::Array> arguments, const symbolic::Bindings &sizes,
                                  std::vector<StepProfile> *profile = nullptr);

  /// Says that the next runs are the trips of one loop, whose earlier results nobody else holds.
  void BeginTrips();
  MemoryUse memory_use() const;
  const std::vector<Cache> &caches() const { return schedule_.caches; }

 private:
  class Stopwatch;

  void Enter(std::span<const kernels::Array> arguments, const symbolic::Bindings &sizes);
  /// Whether it is a part of a weight that the run assigns to.
  bool IsOverwritten(const kernels::Array &argument) const;
  kernels::Array CopyFor(const Slot &slot, const kernels::Array &array) const;
  void CheckStage(size_t number) const;
  void Bind(const compiler::LateSize &size, const kernels::Array &array);
  void Plan(size_t number, bool everything);
  void RunSteps(const Stage &stage, std::vector<StepProfile> *profile);
  int64_t ValueOf(Dim dim);
  kernels::MemoryManager &MemoryOf(const Slot &slot) const;
  /// Gives the device's time for a profile.
  std::optional<double> ExecuteWithDevice(Step &step, std::vector<StepProfile> *profile);
  void Execute(Step &step, std::vector<StepProfile> *profile);
  std::vector<kernels::Array> ControlFlow(const Step &step, std::vector<StepProfile> *profile);
  void VerifyShape(const Slot &slot, const kernels::Array &array);
  void VerifyContents(const Slot &slot);

  ScheduleOptions options_;
  /// Null unless it has memory of its own.
  Device *device_;
  Schedule schedule_;
  std::vector<compiler::LateSize> argument_sizes_;
  bool is_subgraph_;
  /// For each stage.
  std::vector<std::vector<compiler::Requirement>> conditions_;
  std::vector<Arenas> arenas_;
  bool assigns_;
  /// The weights on the host that it assigns to.
  std::vector<const kernels::Array *> assigned_;
  /// What the caller gave, and that with the late sizes.
  symbolic::Bindings given_sizes_;
  symbolic::Bindings sizes_;
  /// Whether a size has changed in this run, so that the stages from here on need a new plan.
  bool sizes_changed_ = false;
  /// False before the first run and after a failed one, when no shape can be trusted.
  bool planned_ = false;
  /// The formulas evaluated so far at `sizes_`.
  absl::flat_hash_map<Dim, int64_t> values_;
};

}  // namespace mindspore::runtime
