#include "runtime/cuda/graphs.h"

#include <algorithm>

namespace mindspore::runtime::cuda {
namespace {

constexpr size_t kMaxGraphs = 1024;
/// Fewer are launched as quickly one by one.
constexpr size_t kMinCommands = 3;

CUgraphNode LatestNode(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUgraphNode *nodes = nullptr;
  // The driver refuses to keep quiet about the edges of a kernel that starts early.
  const CUgraphEdgeData *edges = nullptr;
  size_t count = 0;
  Check(Driver().cuStreamGetCaptureInfo(stream, &status, nullptr, nullptr, &nodes, &edges, &count));
  if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE || count != 1) throw Error("the capture has lost a kernel");
  return nodes[0];
}

void Update(CUgraphExec executable, CUgraphNode node, Command &command) {
  void *arguments = command.words.data();
  const CUDA_KERNEL_NODE_PARAMS parameters{
    command.function->handle, command.blocks, 1, 1, command.threads, 1, 1, 0, &arguments};
  Check(Driver().cuGraphExecKernelNodeSetParams(executable, node, &parameters));
}

}  // namespace

Graphs::Graph::~Graph() {
  if (executable != nullptr) Driver().cuGraphExecDestroy(executable);
  if (captured != nullptr) Driver().cuGraphDestroy(captured);
}

void Graphs::Issue(int64_t part, std::vector<Command> &commands, CUstream stream) {
  Graph *graph = commands.size() >= kMinCommands ? &Find(part, commands) : nullptr;
  // The first time, the libraries may still have to load their kernels.
  if (graph != nullptr && ++graph->sightings == 2) Capture(*graph, commands, stream);
  if (graph == nullptr || graph->executable == nullptr) {
    for (Command &command : commands) command.Issue(stream);
    return;
  }
  for (size_t i = 0; i < commands.size(); ++i) {
    Command &kept = graph->commands[i];
    if (kept.words == commands[i].words && kept.blocks == commands[i].blocks) continue;
    Update(graph->executable, graph->nodes[i], commands[i]);
    kept = std::move(commands[i]);
  }
  Check(Driver().cuGraphLaunch(graph->executable, stream));
}

Graphs::Graph &Graphs::Find(int64_t part, std::span<const Command> commands) {
  Words key = {part};
  for (const Command &command : commands) {
    key.insert(key.end(), {reinterpret_cast<int64_t>(command.function), command.threads, std::ssize(command.words)});
    if (command.function == nullptr) key.insert(key.end(), command.words.begin(), command.words.end());
  }
  Graph &graph = known_[std::move(key)];
  graph.last_use = ++uses_;
  if (known_.size() > kMaxGraphs) {
    known_.erase(std::min_element(known_.begin(), known_.end(),
                                  [](const auto &a, const auto &b) { return a.second.last_use < b.second.last_use; }));
  }
  return graph;
}

void Graphs::Capture(Graph &graph, std::vector<Command> &commands, CUstream stream) {
  const std::lock_guard lock(context_.capturing());
  graph.commands = commands;
  graph.nodes.reserve(commands.size());
  Check(Driver().cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
  try {
    for (Command &command : commands) {
      command.Issue(stream);
      graph.nodes.push_back(command.function != nullptr ? LatestNode(stream) : nullptr);
    }
  } catch (const std::exception &) {
    // Another thread can spoil a capture. If the command itself is at fault, it fails again outside.
    graph.nodes.clear();
  }
  if (Driver().cuStreamEndCapture(stream, &graph.captured) != CUDA_SUCCESS || graph.nodes.empty()) return;
  if (Driver().cuGraphInstantiateWithFlags(&graph.executable, graph.captured, 0) != CUDA_SUCCESS)
    graph.executable = nullptr;
}

}  // namespace mindspore::runtime::cuda
