#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "ir/func_graph.h"
#include "symbolic/context.h"

namespace mindspore::compiler {

/// What to differentiate, and by what. The outputs of a graph are the items of the tuple that it returns, or else the
/// one value.
struct GradientOptions {
  enum class Seeds : uint8_t {
    kOnes,
    /// One more input for each seeded output, with its type, after the graph's own inputs. That for output 0 is
    /// called `seed0`, with underscores added while the name is taken.
    kInputs,
  };

  /// Positions in `parameters()`, so of inputs or weights. Each gets one gradient, in this order.
  std::vector<size_t> parameters;
  /// The positions of the outputs that get a seed; all of them if unset. Only floats pass a seed on.
  std::optional<std::vector<size_t>> outputs;
  Seeds seeds = Seeds::kOnes;
};

/// Attributes of a MakeTuple whose gradient the program gives itself. Its items are some results, their sources, and
/// further values. The graph takes the gradients of the results and those further values, and gives a tuple with the
/// gradient of each source.
inline const std::string kOwnGradient = "own_gradient";
inline const std::string kOwnResults = "own_results";
inline const std::string kOwnSources = "own_sources";

/// A checked graph that returns a tuple: the outputs of `graph`, and then the gradients, each with the type of its
/// parameter. The gradient of a parameter that is no float, or that no seeded output depends on, is zeros.
///
/// The inputs of `graph` need types, as for `CheckGraph`, and the result holds for arguments of those types. It shares
/// the weights of `graph`, which is left as it was, and has the same side effects, once. Throws as
/// `Report::ThrowIfFaulty` does for a faulty graph, ValueError where a gradient would have to pass through an op that
/// has none, and UsageError for a position that does not exist.
FuncGraphPtr Differentiate(const FuncGraphPtr &graph, const GradientOptions &options,
                           symbolic::ContextPtr context = nullptr);

}  // namespace mindspore::compiler
