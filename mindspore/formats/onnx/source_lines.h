#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "formats/file.h"

namespace mindspore::onnx {

/// For each node name, the line of the program that made the node, where the exporter recorded one: `net.py:12`, and
/// then `: ` and its text if that is recorded too. A name that nodes from different lines share is left out.
std::map<std::string, std::string, std::less<>> ReadSourceLines(const formats::SharedBytes &file);

}  // namespace mindspore::onnx
