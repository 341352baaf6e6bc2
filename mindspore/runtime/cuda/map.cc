#include "runtime/cuda/map.h"

#include "runtime/cuda/queue.h"

namespace mindspore::runtime::cuda {
namespace {

std::string TextOf(const Map::Form &form) {
  std::string loads;
  std::string names;
  std::string keeps;
  std::string stores;
  for (size_t i = 0; i < form.operands.size(); ++i) {
    const size_t array = form.results.size() + i;
    if (form.operands[i] == kPlace) {
      names += fmt::format("const Index x{} = chunk.Place({}, k);\n", i, array);
      continue;
    }
    loads += fmt::format("const auto in{} = chunk.Get<{}>({});\n", i, TypeName(form.operands[i]), array);
    names += fmt::format("const auto x{0} = Widen(in{0}.items[k]);\n", i);
  }
  for (size_t i = 0; i < form.results.size(); ++i) {
    loads += fmt::format("Pack<{}, kChunk> out{};\n", TypeName(form.results[i]), i);
    keeps += fmt::format("out{0}.items[k] = Narrow<{1}>(y{0});\n", i, TypeName(form.results[i]));
    stores += fmt::format("chunk.Put({0}, out{0});\n", i);
  }
  return fmt::format(R"(#include "map.cuh"
#include "{0}"
KERNEL(MapArguments<{1}, {2}>) {{
const Index *numbers = arguments.numbers;
for (Index number = FirstChunk(); number < arguments.chunks; number += ChunksAtOnce()) {{
const Chunk<{1}> chunk(arguments, number);
{3}#pragma unroll
for (int k = 0; k < kChunk; ++k) {{
{4}{5}
{6}}}
{7}}}
}}
)",
                     form.header, form.results.size() + form.operands.size(), std::max<size_t>(form.numbers, 1), loads,
                     names, form.body, keeps, stores);
}

}  // namespace

Map::Map(const Form &form) : function_(&Queue::Current().gpu().functions.Declare(TextOf(form))) {}

void Map::Run(std::span<const Array *const> arrays, IntSpan numbers) const {
  constexpr int64_t kChunk = 4;
  constexpr int kThreads = 256;
  constexpr int64_t kMaxBlocks = 1 << 20;
  if (arrays[0]->size() == 0) return;
  const kernels::Loops loops = kernels::MergedLoops(arrays, 0);
  // The host takes the turns of the loops that a kernel has no room for.
  const size_t inner = std::min(loops.size(), kMaxLoops);
  const int64_t chunks_in_row = (loops[0].count + kChunk - 1) / kChunk;
  int64_t chunks = chunks_in_row;
  Extents outer;
  for (size_t loop = 1; loop < loops.size(); ++loop)
    loop < inner ? void(chunks *= loops[loop].count) : outer.push_back(loops[loop].count);
  Extents turn(outer.size(), 0);
  do {
    Words words;
    words.reserve((kMaxLoops + 1) * (arrays.size() + 1) + numbers.size() + 3);
    for (size_t i = 0; i < arrays.size(); ++i) {
      int64_t &base = words.emplace_back(AddressOf(*arrays[i]));
      for (size_t loop = 0; loop < turn.size(); ++loop)
        base += turn[loop] * loops[inner + loop].steps[i] * std::max<int64_t>(arrays[i]->item_size(), 1);
    }
    AppendWalk(words, std::span(loops.data(), inner), arrays);
    words.insert(words.end(), {chunks, chunks_in_row});
    words.insert(words.end(), numbers.begin(), numbers.end());
    if (numbers.empty()) words.push_back(0);
    Queue::Current().Launch(*function_, std::min((chunks + kThreads - 1) / kThreads, kMaxBlocks), kThreads,
                            std::move(words));
  } while (kernels::Advance(turn, outer));
}

void Map::Run(std::initializer_list<Array> arrays, IntSpan numbers) const { Run(PointersTo(arrays), numbers); }

}  // namespace mindspore::runtime::cuda
