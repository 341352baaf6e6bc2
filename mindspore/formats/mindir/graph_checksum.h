#pragma once

#include <cstdint>

#include "formats/mindir/model_file.h"

namespace mindspore::mindir {

/// Tells whether a tool has edited the graph, which makes primir's record of it stale. It covers the nodes, the inputs,
/// the outputs and the small constants of `main` and of the model's functions, and no weight.
uint32_t GraphChecksum(const proto::Model &model, const proto::Graph &main);

}  // namespace mindspore::mindir
