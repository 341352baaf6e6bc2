// ONNX Runtime's loops that generate text, and what they do to the scores.

#include "ops/rules/microsoft.h"

namespace mindspore::ops {
namespace {

/// What all searches take from their first operands.
struct Search {
  Dim batch;
  Dim longest;
  /// Known for a decoder on its own, whose sequences start with the prompt.
  std::optional<Dim> prompt;
};

Dim CountAt(Inference &op, std::string_view name) {
  const Dim count = op.Size(OperandNamed(op, name));
  op.Require(Ge(count, 1), "{} must be 1 or more, but is {}", name, count);
  return count;
}

Search SearchOf(Inference &op) {
  const Dim longest = CountAt(op, "max_length");
  if (op.Attr<int64_t>("model_type") != 0) {
    op.RequireRankAtLeast(0, 2);
    return {op.HasRank(0) ? op.Dims(0)[0] : op.Fresh(), longest};
  }
  const DimVector ids = op.DimsOfRank(0, 2);
  op.Require(Lt(ids[1], longest), "the prompt has {} tokens, so max_length must be more, but is {}", ids[1], longest);
  RequireShape(op, OperandNamed(op, "attention_mask"), ids, "that of input_ids");
  return {ids[0], longest, ids[1]};
}

Dim VocabularySize(Inference &op) {
  const auto stated = op.Attr<int64_t>("vocab_size");
  return stated > 0 ? stated : op.Fresh();
}

}  // namespace

void InferGreedySearch(Inference &op) {
  const Search search = SearchOf(op);
  op.SetShape({search.batch, search.longest});
  if (op.result_count() > 1) op.SetShape(1, {search.batch, VocabularySize(op)});
}

void InferBeamSearch(Inference &op) {
  const auto [batch, longest, prompt] = SearchOf(op);
  const Dim beams = CountAt(op, "num_beams");
  const Dim returned = CountAt(op, "num_return_sequences");
  op.Require(Le(returned, beams), "num_return_sequences is {}, but there are only {} beams", returned, beams);
  op.SetShape({batch, returned, longest});
  op.SetShape(1, {batch, returned});
  if (op.result_count() > 2)
    op.SetShape(2, {prompt ? longest - *prompt : op.Fresh(), batch, beams, VocabularySize(op)});
  if (op.result_count() > 3) op.SetShape(3, {batch, returned, op.Fresh(), op.Fresh(), op.Fresh()});
  op.SetShape(4, {batch});
}

void InferNGramRepeatBlock(Inference &op) {
  PositiveAttr(op, "ngram_size");
  const DimVector dims = {op.DimsOfRank(0, 2)[0], op.DimsOfRank(1, 2)[1]};
  RequireShape(op, 1, dims, "batch, vocabulary");
  op.SetShape(dims);
}

}  // namespace mindspore::ops
