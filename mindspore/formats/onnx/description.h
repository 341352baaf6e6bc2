#pragma once

// What a file says about itself, as it says it: nothing here is inferred or checked.

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "formats/file.h"
#include "ir/dtype/type_id.h"

namespace mindspore::onnx {

struct DeclaredValue {
  using Size = std::variant<std::monostate, int64_t, std::string>;

  std::string name;
  /// Unknown unless it is a tensor.
  TypeId dtype = kTypeUnknown;
  /// Nothing for an unknown rank.
  std::optional<std::vector<Size>> shape;
};

struct Description {
  std::string producer;
  std::string domain;
  std::string doc;
  std::string graph_name;
  std::string graph_doc;
  std::optional<int64_t> version;
  std::vector<std::pair<std::string, std::string>> metadata;
  /// Those without an initializer.
  std::vector<DeclaredValue> inputs;
  /// The inputs whose initializer is only a default.
  std::vector<DeclaredValue> defaults;
  std::vector<DeclaredValue> outputs;
};

/// Throws FileError for what is not a model.
Description ReadDescription(const formats::SharedBytes &file);

}  // namespace mindspore::onnx
