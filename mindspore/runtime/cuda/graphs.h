#pragma once

#include <absl/container/node_hash_map.h>

#include <span>

#include "runtime/cuda/command.h"

namespace mindspore::runtime::cuda {

/// Issues lists of commands, and those that recur as CUDA graphs. Where only the arguments of our own kernels differ,
/// as with each token of a decoder, the same graph is updated.
class Graphs {
 public:
  explicit Graphs(const Context &context) : context_(context) {}

  /// `part` tells apart the lists of one run, which may be alike. The commands are used up.
  void Issue(int64_t part, std::vector<Command> &commands, CUstream stream);
  /// The context must be the thread's.
  void Clear() { known_.clear(); }

 private:
  struct Graph {
    Graph() = default;
    Graph(const Graph &) = delete;
    Graph &operator=(const Graph &) = delete;
    ~Graph();

    /// The nodes belong to it.
    CUgraph captured = nullptr;
    CUgraphExec executable = nullptr;
    std::vector<CUgraphNode> nodes;
    /// As the executable has them now.
    std::vector<Command> commands;
    int64_t sightings = 0;
    int64_t last_use = 0;
  };

  Graph &Find(int64_t part, std::span<const Command> commands);
  /// Leaves the graph without an executable if that fails.
  void Capture(Graph &graph, std::vector<Command> &commands, CUstream stream);

  const Context &context_;
  absl::node_hash_map<Words, Graph> known_;
  int64_t uses_ = 0;
};

}  // namespace mindspore::runtime::cuda
