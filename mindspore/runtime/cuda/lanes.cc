#include "runtime/cuda/lanes.h"

#include "runtime/cuda/map.h"
#include "runtime/cuda/queue.h"

namespace mindspore::runtime::cuda {
namespace {

constexpr int64_t kBlockThreads = 256;

/// The loops over the axes that are in `along`, or over the others.
kernels::Loops LoopsOver(std::span<const Array> arrays, const AxisSet &along, bool inside) {
  Extents shape = arrays[0].shape();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (along[axis] != inside) shape[axis] = 1;
  }
  std::vector<Array> parts;
  parts.reserve(arrays.size());
  for (const Array &array : arrays) parts.push_back(Counter(shape, array.BroadcastTo(arrays[0].shape()).strides()));
  return kernels::MergedLoops(PointersTo(parts), 0);
}

int64_t TurnsOf(const kernels::Loops &loops) {
  int64_t turns = 1;
  for (const kernels::MergedLoop &loop : loops) turns *= loop.count;
  return turns;
}

/// So that each member has a few elements.
int64_t TeamFor(int64_t length, int64_t most) {
  return static_cast<int64_t>(std::bit_ceil<uint64_t>(std::clamp<int64_t>(length / 4, 1, most)));
}

}  // namespace

Lanes::Lanes(std::string_view function, size_t arrays)
    : function_(&Queue::Current().Declare(fmt::format(
        "#include \"norms.cuh\"\nKERNEL(LaneArguments<{}, 1>) {{ {}(arguments); }}\n", arrays, function))) {}

Lanes Lanes::Reducing(std::string_view rule, size_t arrays) {
  Lanes lanes(fmt::format("Reduce<{}>", rule), arrays);
  lanes.shares_lanes_ = true;
  return lanes;
}

void Lanes::Run(const Call &call, std::initializer_list<Array> arrays, const AxisSet &along, double number) const {
  constexpr int64_t kWarp = 32;
  constexpr int64_t kEnoughThreads = 1 << 17;
  constexpr int64_t kMinShare = 16;
  constexpr int64_t kTotalBytes = 16;
  const kernels::Loops outer = LoopsOver(arrays, along, false);
  const kernels::Loops inner = LoopsOver(arrays, along, true);
  const int64_t lanes = TurnsOf(outer);
  const int64_t length = TurnsOf(inner);
  if (lanes == 0) return;

  Words shared;
  for (const Array &array : arrays) shared.push_back(AddressOf(array));
  const std::vector<const Array *> pointers = PointersTo(arrays);
  AppendWalk(shared, outer, pointers);
  AppendWalk(shared, inner, pointers);
  const auto launch = [&](int64_t team, bool across, int64_t parts, int64_t totals, int64_t totals_in_lane) {
    Words words = shared;
    words.insert(words.end(), {lanes, length, team, across ? 1 : 0, parts, totals, totals_in_lane, WordOf(number)});
    Queue::Current().Launch(*function_, (lanes * parts * team + kBlockThreads - 1) / kBlockThreads, kBlockThreads,
                            std::move(words));
  };
  // Neighbouring threads should read neighbouring elements.
  const bool across = outer[0].count >= kWarp / 4 && std::abs(outer[0].steps[0]) < std::abs(inner[0].steps[0]);
  const int64_t team = TeamFor(length, across ? kBlockThreads / kWarp : kBlockThreads);
  const int64_t parts = shares_lanes_ ? std::min(kEnoughThreads / (lanes * team), length / (team * kMinShare)) : 1;
  if (parts <= 1) return launch(team, across, 1, 0, 0);
  const Array totals = call.environment->Scratch(kNumberTypeUInt8, Extents{lanes, parts, kTotalBytes});
  launch(team, across, parts, AddressOf(totals), 0);
  launch(TeamFor(parts, kBlockThreads), false, 1, AddressOf(totals), parts);
}

AxisSet AxisRange(size_t rank, size_t first, size_t end) {
  AxisSet axes(rank, false);
  std::fill(axes.begin() + first, axes.begin() + end, true);
  return axes;
}

}  // namespace mindspore::runtime::cuda
