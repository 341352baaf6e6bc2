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

/// For each node of the main graph, the modules around it as `torch.export` records them: a Python list of their paths.
std::map<std::string, std::string, std::less<>> ReadModuleScopes(const formats::SharedBytes &file);

}  // namespace mindspore::onnx
