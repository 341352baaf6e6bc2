#pragma once

#include <vector>

#include "ir/anf.h"
#include "ops/bound_op.h"

namespace mindspore::compiler {

/// Finds an earlier node that applies the same op to operands of the same types, as the layers of a model do, so that
/// its rule need not run again. Serves one check of a graph, whose nodes must keep their types meanwhile.
class Repeats {
 public:
  /// Where the nodes that are like one node are noted. Others may share the place.
  struct Place {
    const CNode *node = nullptr;
    /// Of the facts under which its rule ran, and taught nothing.
    size_t version = 0;
  };

  void Reserve(size_t nodes);
  /// Null if an operand is no tensor, or before `Reserve`.
  Place *PlaceOf(const CNode &node, const ops::OpDef &def);
  /// For a node that has a place.
  static bool IsRepeat(const CNode &node, const ops::OpDef &def, const Place &place, size_t version);

 private:
  std::vector<Place> places_;
};

}  // namespace mindspore::compiler
