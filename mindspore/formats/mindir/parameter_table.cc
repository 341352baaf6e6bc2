#include "formats/mindir/parameter_table.h"

#include "utils/text.h"

namespace mindspore::mindir {

std::string ParameterTable::NameOf(const tensor::TensorPtr &tensor, std::string_view wish) {
  const auto [position, is_new] = positions_.try_emplace(tensor.get(), entries_.size());
  if (is_new) entries_.push_back({Claim(wish), tensor});
  return entries_[position->second].name;
}

std::string ParameterTable::Claim(std::string_view wish) {
  const std::string plain = fmt::format("{}:{}", kMainGraph, wish.empty() ? "unnamed" : wish);
  std::string name = plain;
  while (!taken_.try_emplace(name).second) name = fmt::format("{}_{}", plain, ++taken_[plain]);
  return name;
}

}  // namespace mindspore::mindir
