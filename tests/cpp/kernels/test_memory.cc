#include <random>

#include "common/arrays.h"
#include "kernels/registry.h"
#include "ops/primitive_c.h"

namespace mindspore::kernels {
namespace {

using testing::ElementsAre;

Array Bytes(int64_t count) { return Array(kNumberTypeUInt8, Extents{count}); }

Array Allocated(MemoryManager &memory, int64_t count) {
  Array array = Bytes(count);
  memory.allocate_memory(array);
  return array;
}

bool IsAligned(const Array &array) { return reinterpret_cast<uintptr_t>(array.bytes()) % kAlignment == 0; }

bool AreApart(const Array &a, const Array &b) {
  return a.bytes() + a.byte_size() <= b.bytes() || b.bytes() + b.byte_size() <= a.bytes();
}

class MemoryTest : public testing::Test {
 protected:
  alignas(kAlignment) std::array<std::byte, 4096> buffer{};
};

TEST_F(MemoryTest, EveryManagerGivesAlignedStorageThatHoldsAFormerView) {
  const Array view = Counting({4, 6}).Sliced(1, 5, 3, -2).Transposed(Extents{1, 0});
  Array array = view;
  HeapMemoryManager heap;
  StaticMemoryManager planned({{&array, {0, 0}}});
  BuddyMemoryManager buddy(buffer);
  TrackingMemoryManager tracking;
  for (MemoryManager *memory : std::vector<MemoryManager *>{&heap, &planned, &buddy, &tracking}) {
    array = view;
    memory->allocate_memory(array);
    EXPECT_TRUE(IsAligned(array));
    ASSERT_THAT(array.strides(), ElementsAre(1, 3));
    Copy(view, array);
    EXPECT_THAT(array, MatchesArray(view));
    memory->release_memory(array);
    EXPECT_FALSE(array.has_storage());
  }
}

TEST_F(MemoryTest, TrackingCountsStorageUntilItsLastViewIsGone) {
  TrackingMemoryManager memory;
  Array first = Allocated(memory, 100);
  Array view = first.Sliced(0, 0, 1);
  Array floats(kNumberTypeFloat32, Extents{2});
  memory.allocate_memory(floats);
  EXPECT_THAT(floats, ElementsNear({kNan, kNan}));
  memory.release_memory(first);
  EXPECT_EQ(memory.live_bytes(), 108);
  view = Array();
  memory.allocate_memory(floats);
  EXPECT_EQ(memory.live_bytes(), 8);
  EXPECT_EQ(memory.peak_bytes(), 108);
  EXPECT_EQ(memory.allocations(), 3);
}

TEST_F(MemoryTest, AStaticArenaSharesRoomBetweenLifetimes) {
  std::vector<Array> arrays(4, Bytes(128));
  StaticMemoryManager memory({{&arrays[0], {0, 1}}, {&arrays[1], {1, 2}}, {&arrays[2], {2, 3}}});
  for (size_t i = 0; i < 3; ++i) memory.allocate_memory(arrays[i]);
  EXPECT_EQ(memory.arena_bytes(), 256);
  EXPECT_EQ(arrays[0].bytes(), arrays[2].bytes());
  EXPECT_TRUE(AreApart(arrays[0], arrays[1]));
  EXPECT_THROW(memory.allocate_memory(arrays[3]), AllocationError);
  arrays[0] = Bytes(129);
  EXPECT_THROW(memory.allocate_memory(arrays[0]), AllocationError);
}

TEST_F(MemoryTest, ABuddyManagerUsesAnAlignedPowerOfTwo) {
  BuddyMemoryManager memory({buffer.data() + 1, buffer.size() - 1});
  EXPECT_EQ(memory.free_bytes(), 2048);
  const Array array = Allocated(memory, 513);
  EXPECT_TRUE(IsAligned(array));
  EXPECT_EQ(memory.free_bytes(), 1024);
  EXPECT_FAILS(Allocated(memory, 1025), AllocationError, "in a buffer of 2048");
  BuddyMemoryManager tiny({buffer.data(), 8});
  EXPECT_THROW(Allocated(tiny, 1), AllocationError);
}

TEST_F(MemoryTest, BuddiesNeverOverlapAndMergeAgain) {
  BuddyMemoryManager memory(buffer);
  std::mt19937 random(1);
  std::vector<Array> live(3);
  for (Array &array : live) array = Allocated(memory, 1);
  for (int step = 0; step < 500; ++step) {
    const Array array = Allocated(memory, 1 + random() % 1024);
    ASSERT_TRUE(array.bytes() >= buffer.data() && array.bytes() + array.byte_size() <= buffer.data() + buffer.size());
    for (const Array &other : live) ASSERT_TRUE(AreApart(array, other));
    live[random() % live.size()] = array;
  }
  live.clear();
  EXPECT_EQ(Allocated(memory, 4096).bytes(), buffer.data());
}

TEST(ArenaPlannerTest, BuffersThatAreAliveTogetherNeverOverlap) {
  std::mt19937 random(2);
  for (int round = 0; round < 60; ++round) {
    // The first round has more buffers at once than the planner tracks.
    const size_t count = round == 0 ? 1500 : random() % 60;
    const size_t steps = round == 0 ? 2 : 30;
    std::vector<Lifetime> lifetimes;
    std::vector<size_t> sizes;
    std::vector<size_t> live(steps + 8);
    for (size_t i = 0; i < count; ++i) {
      const size_t first = random() % steps;
      lifetimes.push_back({first, first + random() % 8});
      sizes.push_back(random() % 8 == 0 ? 0 : random() % 1000);
      for (size_t step = first; step <= lifetimes[i].last; ++step) live[step] += sizes[i];
    }
    const ArenaPlanner planner(lifetimes);
    const auto [offsets, bytes] = planner.Plan(sizes);
    EXPECT_EQ(planner.PeakLiveBytes(sizes), std::ranges::max(live));
    for (size_t i = 0; i < count; ++i) {
      ASSERT_EQ(offsets[i] % kAlignment, 0);
      ASSERT_LE(offsets[i] + sizes[i], bytes);
      for (size_t j = 0; j < i; ++j) {
        const bool together = lifetimes[i].first <= lifetimes[j].last && lifetimes[j].first <= lifetimes[i].last;
        const bool overlap = std::max(offsets[i], offsets[j]) < std::min(offsets[i] + sizes[i], offsets[j] + sizes[j]);
        ASSERT_FALSE(together && overlap) << "round " << round << ": " << i << " and " << j;
      }
    }
  }
}

TEST(ArenaPlannerTest, RefusesWhatCannotBePlanned) {
  EXPECT_THROW(ArenaPlanner({Lifetime{2, 1}}), UsageError);
  const ArenaPlanner planner({{0, 1}, {1, 2}});
  EXPECT_THROW(planner.Plan(std::vector<size_t>(3, 1)), UsageError);
  EXPECT_THROW(planner.Plan(std::vector<size_t>(2, size_t{1} << 62)), OverflowError);
}

/// Sums two scratch arrays of 1,280 bytes in all.
void UseScratch(const Call &call) {
  const std::span<float> ones = call.Scratch<float>(256);
  const std::span<float> twos = call.Scratch<float>(64);
  std::ranges::fill(ones, 1);
  std::ranges::fill(twos, 2);
  if (call.Number(0) < 0) throw ValueError("negative");
  Fill(call.Out(), std::reduce(ones.begin(), ones.end()) + std::reduce(twos.begin(), twos.end()));
}

class ScratchTest : public MemoryTest {
 protected:
  std::unique_ptr<Kernel> KernelOn(const std::shared_ptr<MemoryManager> &memory) {
    environment = std::make_shared<Environment>(memory);
    return StridedKernel(UseScratch)({Bind(ops::PrimitiveC("Identity")), {&input}, {&output}, {}, environment});
  }

  Array input = Floats({}, {0});
  Array output = Floats({}, {0});
  std::shared_ptr<Environment> environment;
};

TEST_F(ScratchTest, IsKeptForTheNextRunEvenIfOneFails) {
  const auto memory = std::make_shared<TrackingMemoryManager>();
  const std::unique_ptr<Kernel> kernel = KernelOn(memory);
  kernel->execute();
  const size_t allocations = memory->allocations();
  Fill(input, -1);
  EXPECT_THROW(kernel->execute(), ValueError);
  Fill(input, 1);
  Fill(output, 0);
  kernel->execute();
  EXPECT_THAT(output, ElementsNear({384}));
  EXPECT_EQ(memory->allocations(), allocations);
  EXPECT_EQ(memory->live_bytes(), 1280);
  EXPECT_EQ(environment->scratch_bytes(), 1280);
}

TEST_F(ScratchTest, MayStayInPiecesIfThereIsNoRoomForOneBlock) {
  const auto memory = std::make_shared<BuddyMemoryManager>(std::span(buffer).first(2048));
  const Array in_the_way = Allocated(*memory, 1);
  const std::unique_ptr<Kernel> kernel = KernelOn(memory);
  for (int run = 0; run < 2; ++run) {
    Fill(output, 0);
    kernel->execute();
    EXPECT_THAT(output, ElementsNear({384}));
  }
}

}  // namespace
}  // namespace mindspore::kernels
