#pragma once

#include <string>

#include "utils/namespace.h"

namespace mindspore::runtime::cuda {

/// The machine code of a kernel's text, from the user's cache folder or else from NVRTC. Several threads and processes
/// may ask at once. A cache that is damaged or cannot be written only costs time.
std::string BinaryOf(const std::string &text, int architecture);

}  // namespace mindspore::runtime::cuda
