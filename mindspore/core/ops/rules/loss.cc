#include "ops/rules/common.h"

namespace mindspore::ops {

void InferClassLoss(Inference &op) {
  const bool reduces = op.op().StringAttr("reduction") != "none";
  if (reduces) op.SetShape(0, {});
  op.RequireRankAtLeast(0, 2);
  op.RequireRankAtLeast(1, 1);
  if (!op.HasRank(0) && !op.HasRank(1)) return;
  const DimVector scores = op.DimsOfRank(0, op.HasRank(0) ? op.Rank(0) : op.Rank(1) + 1);
  DimVector places = scores;
  places.erase(places.begin() + 1);
  RequireShape(op, 1, places, "that of x without the classes");
  RequireShape(op, 2, {scores[1]}, "one entry for each class");
  if (!op.op().HasAttr("ignore_index")) {
    op.Require(Ge(scores[1], 1) || Eq(Product(places), 0), "there is no class for the targets to name");
  }
  if (!reduces) op.SetShape(0, std::move(places));
  op.SetShape(1, scores);
}

}  // namespace mindspore::ops
