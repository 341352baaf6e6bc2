#include "formats/weight_names.h"

#include <algorithm>
#include <cstring>

#include "formats/file.h"
#include "utils/text.h"

namespace mindspore::formats {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kExtension = ".weights";
constexpr size_t kDigestLength = 16;

/// Leaves room for the digest within the length that a file's name may have.
std::string PrefixFor(const fs::path &model) {
  constexpr size_t kLongest = 200;
  const std::string name = model.filename().string();
  return (name.size() <= kLongest ? name : fmt::format("{:016x}", std::hash<std::string>()(name))) + ".";
}

bool IsWeightsName(std::string_view name) {
  if (!name.ends_with(kExtension) || name.size() <= kExtension.size() + kDigestLength) return false;
  return name.substr(name.size() - kExtension.size() - kDigestLength).find_first_not_of("0123456789abcdef") ==
         kDigestLength;
}

/// Every format spells out the name of its weights' file, so this needs to know none of them.
bool Mentions(const fs::path &model, std::string_view name) {
  constexpr size_t kSearchedAtOnce = 1 << 20;
  const SharedBytes bytes = MapFile(model);
  for (size_t start = 0; start < bytes.view.size(); start += kSearchedAtOnce) {
    const std::string part = bytes.CopyOf(bytes.view.substr(start, kSearchedAtOnce + name.size()));
    if (memmem(part.data(), part.size(), name.data(), name.size()) != nullptr) return true;
  }
  return false;
}

bool MayBeNamedByAnother(const fs::path &weights, const fs::path &model) {
  // The search may take about as long as writing the weights did. A file costs as much to open as to read this of it.
  constexpr uintmax_t kBytesPerFile = 32 << 10;
  const uintmax_t budget = std::max<uintmax_t>(256 << 20, 2 * fs::file_size(weights));
  uintmax_t spent = 0;
  std::vector<fs::path> others;
  for (const fs::directory_entry &entry : fs::recursive_directory_iterator(weights.parent_path())) {
    const bool is_file = entry.is_regular_file();
    if (is_file && entry.is_symlink() && fs::equivalent(entry, weights)) return true;
    if (is_file && !IsWeightsName(entry.path().filename().string()) && !fs::equivalent(entry, model)) {
      spent += entry.file_size();
      others.push_back(entry);
    }
    spent += kBytesPerFile;
    if (spent > budget) return true;
  }
  return std::ranges::any_of(others,
                             [&](const fs::path &other) { return Mentions(other, weights.filename().string()); });
}

}  // namespace

std::string WeightsName(const fs::path &model, uint64_t digest) {
  return fmt::format("{}{:016x}{}", PrefixFor(model), digest, kExtension);
}

std::vector<fs::path> WeightsOf(const fs::path &model) try {
  if (!fs::is_regular_file(model)) return {};
  const std::string prefix = PrefixFor(model);
  std::vector<fs::path> weights;
  for (const fs::directory_entry &entry : fs::directory_iterator(fs::absolute(model).parent_path())) {
    const std::string name = entry.path().filename().string();
    if (IsWeightsName(name) && name.starts_with(prefix) && name.size() == WeightsName(model, 0).size() &&
        entry.is_regular_file() && Mentions(model, name)) {
      weights.push_back(entry);
    }
  }
  return weights;
} catch (const std::runtime_error &) {
  return {};
}

std::vector<fs::path> WeightsOnlyOf(const fs::path &model, std::string_view kept) try {
  // A link shows that the model is known in another place, and a second name of the file keeps the old model alive.
  if (fs::is_symlink(model) || fs::hard_link_count(model) != 1) return {};
  std::vector<fs::path> weights = WeightsOf(model);
  std::erase_if(weights,
                [&](const fs::path &file) { return file.filename() == kept || MayBeNamedByAnother(file, model); });
  return weights;
} catch (const std::runtime_error &) {
  return {};
}

}  // namespace mindspore::formats
