#pragma once

// What the stand-ins for NVIDIA's libraries share.

#include <cuda.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>

#include "block.h"

namespace stand_in {

/// Ends the process, for a use of the libraries that their documentation rules out.
inline void Demand(bool holds, const char *what) {
  if (holds) return;
  std::fprintf(stderr, "the stand-in for a GPU demands %s\n", what);
  std::abort();
}

/// `work` runs as late as it may: when something waits for the stream.
void Enqueue(CUstream stream, std::function<void()> work);
/// Where these bytes of the device are. They must lie in one allocation.
std::byte *OnHost(uint64_t address, size_t bytes);
/// Adds to what `StandInCount` gives for `name`.
void Count(const std::string &name, int64_t amount = 1);

using ThreadFunction = void (*)(Block *, const void *arguments);
/// Runs one block after another. A thread runs until it has to wait for others.
void RunGrid(ThreadFunction function, const void *arguments, unsigned blocks, unsigned threads);

}  // namespace stand_in
