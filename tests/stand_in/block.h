#pragma once

// What a kernel that was compiled for the host sees of the thread that runs it.

struct Block {
  struct Position {
    unsigned x;
  };

  Position thread, threads, block, blocks;
  /// Waits for all threads of the block.
  void (*meet)();
  /// Hands in six words, waits for the other threads of the warp, and gives the six of each.
  const unsigned *(*share)(const unsigned *words);
};

/// Addresses on the stand-in have this bit, so that the host crashes if it reads there, and a kernel if it reads here.
constexpr long long kDeviceBit = 1LL << 60;
constexpr int kSharedWords = 6;
