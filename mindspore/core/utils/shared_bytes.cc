#include "utils/shared_bytes.h"

#include <sys/mman.h>

#include <cstring>

namespace mindspore {
namespace {

constexpr size_t kKeptBytes = 8 << 20;

}  // namespace

void SharedBytes::Passed(std::string_view part) const {
  const size_t start = part.data() - view.data();
  if (!is_mapped || start / kKeptBytes == (start + part.size()) / kKeptBytes) return;
  // The pages stay in the system's cache, and come back when they are used again.
  madvise(const_cast<char *>(view.data()), view.size(), MADV_DONTNEED);
}

void SharedBytes::CopyOut(std::string_view part, std::span<std::byte> data) const {
  for (size_t done = 0; done < part.size(); done += kKeptBytes) {
    const std::string_view step = part.substr(done, kKeptBytes);
    std::memcpy(&data[done], step.data(), step.size());
    Passed(step);
  }
}

}  // namespace mindspore
