#pragma once

#include "runtime/fusion/graph_view.h"

namespace mindspore::runtime {

/// Takes in the nodes after a product, for as long as its kernel can apply them in their order.
class EpilogueFinder {
 public:
  /// The product's columns lie along the axis that is `from_end`.
  EpilogueFinder(const GraphView &graph, const CNodePtr &product, size_t from_end, bool may_reshape)
      : members{product},
        operands(fused::Epilogue::kOperands, NewValueNode(kNone)),
        graph_(graph),
        from_end_(from_end),
        may_reshape_(may_reshape) {}

  fused::Epilogue Run();
  /// Takes in the next node if it applies `op` to a vector along the columns, or to one number. Gives that, or null.
  AnfNodePtr TakeVector(std::string_view op);
  /// Replaces the members by a fused op, if the device supports it. Its operands are `input`, those of the epilogue,
  /// and `more`.
  bool Fuse(GraphView &graph, std::string name, Fused description, size_t weight_bytes, const AnfNodePtr &input,
            const AnfNodePtrList &more = {});

  CNodes members;
  AnfNodePtrList operands;

 private:
  CNodePtr Next();
  void TakeBound(std::string_view op, float &bound);
  void TakeActivation(fused::Epilogue &epilogue);

  const GraphView &graph_;
  size_t from_end_;
  bool may_reshape_;
};

}  // namespace mindspore::runtime
