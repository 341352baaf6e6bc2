#pragma once

// One step back from a size in a checked graph to the sizes that it was made of. Private to the project.

#include <optional>
#include <vector>

#include "abstract/abstract_value.h"
#include "compiler/passes/rewriter.h"
#include "ir/anf.h"

namespace mindspore::compiler {

/// An axis of a tensor, or one of its elements where those are followed.
struct SizePlace {
  const AnfNode *value;
  size_t index;
  bool is_element = false;

  Dim size() const;

  friend bool operator==(const SizePlace &, const SizePlace &) = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const SizePlace &place) {
    return Hash::combine(std::move(hash), place.value, place.index, place.is_element);
  }
};

/// The application that computes `value`, alone or as one of its results. Null for a parameter or a constant.
const CNode *ProducerOf(const AnfNode &value);

/// The operands of `node`, with the items of a tuple in its stead.
std::vector<const AnfNode *> TensorOperandsOf(const CNode &node);

/// The axes of `value` from the last to the first, and then its elements.
std::vector<SizePlace> PlacesIn(const AnfNode &value);

/// Whether the model holds `value` itself, as a weight or a constant.
bool IsStored(const AnfNode &value);

/// The value of such a node.
ValuePtr StoredValue(const AnfNodePtr &value);

/// The places among its producer's operands that the size at `place` depends on.
///
/// An equal size may be a coincidence, so the op's rule is asked: it is run with a new symbol in each place in turn.
std::vector<SizePlace> SourcesOf(const SizePlace &place);

/// Follows a size back for as long as nodes only pass it on.
SizePlace OriginOf(SizePlace place);

}  // namespace mindspore::compiler
