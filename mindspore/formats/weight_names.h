#pragma once

// Which files of weights belong to which model.

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "utils/namespace.h"

namespace mindspore::formats {

/// `MODEL.DIGEST.weights`
std::string WeightsName(const std::filesystem::path &model, uint64_t digest);

/// The files of such a name beside `model` that it uses.
std::vector<std::filesystem::path> WeightsOf(const std::filesystem::path &model);

/// Those of them, other than `kept`, that no other file in the model's folder or below it names. What cannot be shown
/// to be unused is left out.
std::vector<std::filesystem::path> WeightsOnlyOf(const std::filesystem::path &model, std::string_view kept);

}  // namespace mindspore::formats
