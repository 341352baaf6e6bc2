#include "runtime/cuda/map.h"

#include "runtime/cuda/queue.h"

namespace mindspore::runtime::cuda {
namespace {

/// The elements of a thread, where the arrays allow that. They fill the widest store, or two.
int64_t PackOf(const Map::Form &form) {
  if (!form.packs) return 1;
  return std::ranges::all_of(form.results, [](TypeId dtype) { return DTypeBits(dtype) <= 16; }) ? 8 : 4;
}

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
    loads += fmt::format("const auto in{} = chunk.template Get<{}>({});\n", i, TypeName(form.operands[i]), array);
    names += fmt::format("const Wide<{1}> x{0} = in{0}[k];\n", i, TypeName(form.operands[i]));
  }
  for (size_t i = 0; i < form.results.size(); ++i) {
    loads += fmt::format("Pack<{}, Own::kCount> out{};\n", TypeName(form.results[i]), i);
    keeps += fmt::format("out{0}.Set(k, y{0});\n", i);
    stores += fmt::format("out{0}.Put(chunk.at[{0}]);\n", i);
  }
  return fmt::format(R"(#include "map.cuh"
#include "{}"
EARLY_KERNEL(MapArguments<{}, {}>) {{
const Index *numbers = arguments.numbers;
WithChunk<{}>(arguments, [&](auto chunk) {{
using Own = decltype(chunk);
{}#pragma unroll
for (int k = 0; k < Own::kCount; ++k) {{
{}{}
{}}}
{}}});
}}
)",
                     form.header, form.results.size() + form.operands.size(), std::max<size_t>(form.numbers, 1),
                     PackOf(form), loads, names, form.body, keeps, stores);
}

}  // namespace

Map::Map(const Form &form) : function_(&Queue::Current().Declare(TextOf(form))), pack_(PackOf(form)) {
  for (size_t i = 0; i < form.operands.size(); ++i) places_[form.results.size() + i] = form.operands[i] == kPlace;
}

void Map::Run(std::span<const Array *const> arrays, IntSpan numbers) const {
  constexpr int kThreads = 256;
  if (arrays[0]->size() == 0) return;
  const kernels::Loops loops = kernels::MergedLoops(arrays, 0);
  bool uses_packs = loops[0].count % pack_ == 0 && std::in_range<uint32_t>(arrays[0]->size());
  for (size_t i = 0; uses_packs && i < arrays.size(); ++i)
    uses_packs = places_[i] || loops[0].steps[i] == 0 || LiesInPacks(*arrays[i], loops, i, pack_);
  // The host takes the turns of the loops that a kernel has no room for.
  const size_t inner = std::min(loops.size(), kMaxLoops);
  const int64_t chunks_in_row = loops[0].count / (uses_packs ? pack_ : 1);
  int64_t chunks = chunks_in_row;
  Extents outer;
  for (size_t loop = 1; loop < loops.size(); ++loop)
    loop < inner ? void(chunks *= loops[loop].count) : outer.push_back(loops[loop].count);
  Extents turn(outer.size(), 0);
  do {
    Words words;
    words.reserve((kMaxLoops + 1) * (arrays.size() + 1) + numbers.size() + 4);
    for (size_t i = 0; i < arrays.size(); ++i) {
      int64_t &base = words.emplace_back(AddressOf(*arrays[i]));
      for (size_t loop = 0; loop < turn.size(); ++loop)
        base += turn[loop] * loops[inner + loop].steps[i] * std::max<int64_t>(arrays[i]->item_size(), 1);
    }
    AppendWalk(words, std::span(loops.data(), inner), arrays);
    words.insert(words.end(), {uses_packs ? 1 : 0, chunks, chunks_in_row});
    words.insert(words.end(), numbers.begin(), numbers.end());
    if (numbers.empty()) words.push_back(0);
    Queue::Current().Launch(*function_, (chunks + kThreads - 1) / kThreads, kThreads, std::move(words));
  } while (kernels::Advance(turn, outer));
}

void Map::Run(std::initializer_list<Array> arrays, IntSpan numbers) const { Run(PointersTo(arrays), numbers); }

}  // namespace mindspore::runtime::cuda
