#pragma once

// What the fuzzers share. Any Error is a fair answer to their inputs. Other exceptions end the process.

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "compiler/report.h"
#include "utils/error.h"

namespace mindspore {

/// Defined by each fuzzer.
void Try(std::string_view bytes);

/// For readers that take a path. The file holds `bytes` until the next call.
inline std::filesystem::path FileWith(std::string_view bytes) {
  std::filesystem::path path = std::filesystem::temp_directory_path() / std::to_string(getpid());
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

inline void Print(const compiler::Report &report) {
  for (const compiler::NamedType &output : report.outputs) static_cast<void>(output.type->ToString());
  for (const compiler::Requirement &needed : report.requirements) static_cast<void>(needed.condition.ToString());
}

}  // namespace mindspore
