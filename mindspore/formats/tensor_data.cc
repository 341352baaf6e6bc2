#include "formats/tensor_data.h"

#include <algorithm>

#include "kernels/strings.h"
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

void ReadValue(const ValuePtr &value) try {
  if (value == nullptr) return;
  if (const auto *graph = value->as<FuncGraph>()) ReadAllTensors(*graph);
  if (const auto *items = value->as<ValueSequence>()) std::ranges::for_each(items->value(), ReadValue);
  if (const auto *primitive = value->as<Primitive>()) {
    for (const auto &[name, attribute] : primitive->attrs()) ReadValue(attribute);
  }
  if (const auto tensor = value->cast<tensor::TensorPtr>()) {
    tensor->data_type() == kObjectTypeString ? void(kernels::StringsOf(tensor)) : void(std::as_const(*tensor).data_c());
  }
} catch (const FileError &) {
  return;  // It throws again when it is needed.
}

}  // namespace

void ReadAllTensors(const FuncGraph &graph) {
  for (const AnfNodePtr &parameter : graph.parameters()) ReadValue(parameter->as<Parameter>()->default_param());
  std::vector<CNodePtr> nodes = graph.order_list();
  nodes.push_back(graph.get_return());
  for (const CNodePtr &node : nodes) {
    for (const AnfNodePtr &input : node->inputs()) ReadValue(GetValueNode(input));
  }
}

fs::path ExternalData::Locate(const Source &model) const {
  if (!model.path) FailToRead(*this, "cannot be found without the model's path");
  const fs::path relative = location.lexically_normal();
  fs::path home = *model.path;
  // A link to a model need not have a link to its weights beside it.
  if (std::error_code error; fs::is_symlink(home, error) && !fs::exists(home.parent_path() / relative, error)) {
    home = fs::weakly_canonical(home, error);
  }
  if (Escapes(relative, home)) FailToRead(*this, "is outside the model's folder");
  return home.parent_path() / relative;
}

tensor::Tensor::Stored ExternalData::Open(const Source &model, size_t needed) const {
  FileStamp stamp;
  const SharedBytes file = MapFile(Locate(model), &stamp);
  if (const std::lock_guard lock(model.seen->mutex);
      model.seen->stamps.try_emplace(location.lexically_normal(), stamp).first->second != stamp) {
    FailToRead(*this, "has been changed since other weights were read from it; load the model again");
  }
  if (length != needed) FailToRead(*this, fmt::format("is said to hold {} bytes of it, not {}", length, needed));
  if (offset > file.view.size() || length > file.view.size() - offset) FailToRead(*this, "is too short");
  return {file, file.view.substr(offset, length), true};
}

}  // namespace mindspore::formats
