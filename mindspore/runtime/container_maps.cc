#include "runtime/container_maps.h"

#include <absl/container/flat_hash_map.h>

#include <cstring>

#include "kernels/copy.h"
#include "kernels/strings.h"
#include "runtime/containers.h"
#include "utils/text.h"

namespace mindspore::runtime {
namespace {

using kernels::Array;
using kernels::Call;
using kernels::Extents;

const Maps &MapIn(const Call &call) {
  const Maps *map = Maps::Of(call.In(0));
  if (map == nullptr || map->is_sequence()) throw TypeError("it needs a map, but gets " + ValueText(call.In(0)));
  return *map;
}

/// Of zeros or empty strings.
Array BlankRow(const Call &call, TypeId dtype, int64_t length) {
  Array row(dtype, Extents{1, length});
  call.environment->memory().allocate_memory(row);
  std::fill_n(row.bytes(), row.byte_size(), std::byte{0});
  return row;
}

void CopyElement(const Array &from, int64_t source, const Array &to, int64_t target) {
  std::memcpy(to.bytes() + target * to.item_size(), from.bytes() + source * from.item_size(), to.item_size());
}

Array LabelsOf(const Call &call) {
  if (call.op().HasAttr("classlabels_strings")) {
    auto labels = call.Attr<std::vector<std::string>>("classlabels_strings");
    const Extents shape = {std::ssize(labels)};
    if (!labels.empty() || !call.op().HasAttr("classlabels_ints"))
      return kernels::StringArray(shape, std::move(labels));
  }
  const kernels::IntSpan labels = call.op().IntsAttr("classlabels_ints");
  return Array::Of<int64_t>({std::ssize(labels)}, {labels.begin(), labels.end()});
}

/// ONNX does not say how numbers are spelt, so these are ONNX Runtime's spellings.
constexpr std::string_view kSpeltPadding = "0.f";

Array CastValues(const Array &values, TypeId dtype) {
  Array cast = Array::Empty(dtype, values.shape());
  if (dtype != kObjectTypeString || values.dtype() == dtype) {
    kernels::Copy(values, cast);
    return cast;
  }
  std::ranges::transform(values.ToVector<double>(), cast.data<kernels::StringElement>(),
                         [](double value) { return kernels::StringScope::Keep(fmt::format("{:f}", value)); });
  return cast;
}

/// `key(i)` is key `i` of the map, and `word(i)` word `i` of the vocabulary.
template <typename Key, typename Word>
Array ValuesOfWords(const Call &call, const Maps &map, Key key, int64_t words, Word word) {
  absl::flat_hash_map<decltype(key(0)), int64_t> positions;
  for (int64_t i = 0; i < map.keys.size(); ++i) positions[key(i)] = i;
  Array row = BlankRow(call, map.values.dtype(), words);
  for (int64_t i = 0; i < words; ++i) {
    if (const auto found = positions.find(word(i)); found != positions.end())
      CopyElement(map.values, found->second, row, i);
  }
  return row;
}

}  // namespace

Array ZipMap(const Call &call) {
  const Array &x = call.In(0);
  const Array labels = LabelsOf(call);
  if (x.rank() == 0 || x.rank() > 2 || x.shape().back() != labels.size()) {
    throw ValueError(fmt::format("x must have a score for each of {} labels, but is {}", labels.size(), x));
  }
  const Extents shape = {x.rank() == 1 ? 1 : x.shape()[0], labels.size()};
  return Maps{labels, Retained(x, call.environment->memory()).Reshaped(shape)}.Handle();
}

Array CastMap(const Call &call) {
  const Maps &map = MapIn(call);
  if (map.keys.dtype() != kNumberTypeInt64)
    throw TypeError("it needs keys of int64, but gets " + ValueText(call.In(0)));
  const std::string_view to = call.op().StringAttr("cast_to");
  const TypeId dtype = to == "TO_FLOAT" ? kNumberTypeFloat32 : to == "TO_INT64" ? kNumberTypeInt64 : kObjectTypeString;
  const Array values = CastValues(map.values, dtype);
  const bool is_dense = call.op().StringAttr("map_form") == "DENSE";
  Array row = BlankRow(call, dtype, is_dense ? values.size() : call.Attr<int64_t>("max_map"));
  if (dtype == kObjectTypeString) {
    std::ranges::fill(kernels::StringsIn(row), kernels::StringScope::Keep(std::string(kSpeltPadding)));
  }
  for (int64_t rank = 0; const int64_t i : map.KeyOrder()) {
    const int64_t place = is_dense ? rank++ : map.keys.data<int64_t>()[i];
    if (place < 0 || place >= row.size()) {
      throw ValueError(fmt::format("the key {} is out of range for max_map = {}", place, row.size()));
    }
    CopyElement(values, i, row, place);
  }
  return row;
}

Array VectorizeMap(const Call &call) {
  const Maps &map = MapIn(call);
  if (map.keys.dtype() == kNumberTypeInt64) {
    const kernels::IntSpan words = call.op().IntsAttr("int64_vocabulary");
    const auto key = [&](int64_t i) { return map.keys.data<int64_t>()[i]; };
    return ValuesOfWords(call, map, key, std::ssize(words), [&](int64_t i) { return words[i]; });
  }
  const auto vocabulary = call.Attr<ValuePtr>("string_vocabulary");
  const ValuePtrList &words = detail::ElementsOf(*vocabulary);
  const auto key = [&](int64_t i) { return kernels::TextOf(kernels::StringsIn(map.keys)[i]); };
  return ValuesOfWords(call, map, key, std::ssize(words),
                       [&](int64_t i) { return std::string_view(detail::StringOf(*words[i])); });
}

}  // namespace mindspore::runtime
