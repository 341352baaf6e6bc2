// The threads of a block as coroutines. Those of the C library make a system call at each switch.

#include <algorithm>
#include <array>
#include <vector>

#include "stand_in.h"

extern "C" void SwitchStacks(void **save, void *load);
asm(R"(
  .pushsection .text
  .hidden SwitchStacks
  .globl SwitchStacks
SwitchStacks:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  pop %rax
  jmp *%rax
  .popsection
)");

namespace stand_in {
namespace {

constexpr unsigned kMaxThreads = 256;
constexpr unsigned kWarp = 32;
/// No power of two, so that the stacks do not compete for the same lines of the cache.
constexpr size_t kStackWords = 4096 + 40;
constexpr size_t kSavedRegisters = 6;

struct Meeting {
  unsigned arrived = 0;
  unsigned round = 0;
};

Block block;
ThreadFunction kernel;
const void *kernel_arguments;
void *launcher;
/// Null for a thread that has ended.
std::array<void *, kMaxThreads> resumption;
unsigned running;
/// Switches since a thread last got anywhere.
unsigned idle;
Meeting of_block;
std::array<Meeting, kMaxThreads / kWarp> of_warps;
/// Two rounds, since a thread may hand in again before the others have read.
std::array<std::array<unsigned, size_t{kMaxThreads} * kSharedWords>, 2> shared;

/// Goes on with the next thread among `count` from `first` on.
void Yield(void **save, unsigned first, unsigned count) {
  Demand(++idle < 4 * kMaxThreads, "that all threads come to a barrier or a shuffle");
  unsigned next = block.thread.x;
  do {
    next = next + 1 == first + count ? first : next + 1;
  } while (resumption[next] == nullptr);
  if (next == block.thread.x) return;
  block.thread.x = next;
  SwitchStacks(save, resumption[next]);
}

void Attend(Meeting &meeting, unsigned first, unsigned count) {
  const unsigned round = meeting.round;
  idle = 0;
  if (++meeting.arrived == count) meeting = {0, round + 1};
  while (meeting.round == round) Yield(&resumption[block.thread.x], first, count);
}

void Meet() { Attend(of_block, 0, block.threads.x); }

const unsigned *Share(const unsigned *words) {
  const unsigned warp = block.thread.x / kWarp;
  unsigned *round = shared[of_warps[warp].round % 2].data();
  std::copy_n(words, kSharedWords, round + size_t{block.thread.x} * kSharedWords);
  Attend(of_warps[warp], warp * kWarp, kWarp);
  return round + size_t{warp} * kWarp * kSharedWords;
}

void RunThread() {
  kernel(&block, kernel_arguments);
  void *ended = nullptr;
  resumption[block.thread.x] = nullptr;
  idle = 0;
  --running == 0 ? SwitchStacks(&ended, launcher) : Yield(&ended, 0, block.threads.x);
}

}  // namespace

void RunGrid(ThreadFunction function, const void *arguments, unsigned blocks, unsigned threads) {
  static std::vector<void *> stacks(kMaxThreads * kStackWords);
  Demand(blocks != 0 && threads != 0 && threads <= kMaxThreads && threads % kWarp == 0,
         "whole warps, within the launch bounds");
  kernel = function;
  kernel_arguments = arguments;
  // Backwards, since a GPU promises no order.
  for (unsigned number = blocks; number-- > 0;) {
    block = {{0}, {threads}, {number}, {blocks}, Meet, Share};
    for (unsigned thread = 0; thread < threads; ++thread) {
      // As after a call, the stack is 8 bytes short of aligned when the function starts.
      void **start = &stacks[(thread + 1) * kStackWords - 2];
      *start = reinterpret_cast<void *>(RunThread);
      resumption[thread] = static_cast<void *>(start - kSavedRegisters);
    }
    running = threads;
    SwitchStacks(&launcher, resumption[0]);
  }
}

}  // namespace stand_in
