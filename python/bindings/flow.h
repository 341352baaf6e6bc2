#pragma once

#include <pybind11/pybind11.h>

#include "ir/func_graph.h"

namespace mindspore {

/// The values, the steps and the outputs of a graph, as the fields of the classes in `primir._show.flow`.
pybind11::tuple FlowRows(const FuncGraph &graph, const AnfNodePtrList &ends);

void BindFlow(pybind11::module_ &module);

}  // namespace mindspore
