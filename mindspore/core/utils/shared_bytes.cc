#include "utils/shared_bytes.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>

namespace mindspore {

void SharedBytes::Passed(std::string_view part) const {
  constexpr size_t kKeptBytes = 8 << 20;
  const size_t start = part.data() - view.data();
  if (file == nullptr || start / kKeptBytes == (start + part.size()) / kKeptBytes) return;
  // The pages stay in the system's cache, and come back when they are used again.
  madvise(const_cast<char *>(view.data()), view.size(), MADV_DONTNEED);
}

void SharedBytes::CopyOut(std::string_view part, std::span<std::byte> data) const {
  // The owner may also keep bytes of its own making, outside the mapping.
  const size_t offset = reinterpret_cast<uintptr_t>(part.data()) - reinterpret_cast<uintptr_t>(view.data());
  if (file == nullptr || offset >= view.size()) {
    part.copy(reinterpret_cast<char *>(data.data()), part.size());
    return;
  }
  file->Read(offset, data.first(part.size()));
  file->CheckUnchanged();
}

std::string SharedBytes::CopyOf(std::string_view part) const {
  std::string copy(part.size(), '\0');
  CopyOut(part, std::as_writable_bytes(std::span(copy)));
  return copy;
}

void SharedBytes::CheckUnchanged() const {
  if (file != nullptr) file->CheckUnchanged();
}

}  // namespace mindspore
