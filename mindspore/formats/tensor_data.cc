#include "formats/tensor_data.h"

#include <algorithm>

#include "utils/text.h"

namespace mindspore::formats {
namespace {

namespace fs = std::filesystem;

bool Escapes(const fs::path &location, const fs::path &model) {
  if (location.empty() || location.is_absolute() || *location.begin() == ".." ||
      location.native().find('\0') != std::string::npos) {
    return true;
  }
  std::error_code error;
  const fs::path target = fs::canonical(model.parent_path() / location, error);
  if (error) return false;  // Opening it fails as well, and says why.
  const fs::path folder = fs::canonical(model.parent_path(), error);
  if (!error && std::mismatch(folder.begin(), folder.end(), target.begin(), target.end()).first == folder.end()) {
    return false;
  }
  // Download caches keep all files in one folder, and link to them. The data then lies beside the real model file.
  return target.parent_path() != fs::canonical(model, error).parent_path();
}

[[noreturn]] void FailToRead(const ExternalData &external, std::string_view problem) {
  throw FileError(fmt::format("the data of '{}' is in '{}', which {}", Escaped(external.tensor),
                              Escaped(external.location.lexically_normal().string()), problem));
}

}  // namespace

void ExternalData::CheckLocation(const Source &model) const {
  if (!model.path) FailToRead(*this, "cannot be found without the model's path");
  if (Escapes(location.lexically_normal(), *model.path)) FailToRead(*this, "is outside the model's folder");
}

tensor::Tensor::Stored ExternalData::Open(const Source &model, size_t needed) const {
  CheckLocation(model);
  const SharedBytes file = MapFile(model.path.value_or("").parent_path() / location.lexically_normal());
  if (length != needed) FailToRead(*this, fmt::format("is said to hold {} bytes of it, not {}", length, needed));
  if (offset > file.view.size() || length > file.view.size() - offset) FailToRead(*this, "is too short");
  return {file, file.view.substr(offset, length), true};
}

}  // namespace mindspore::formats
