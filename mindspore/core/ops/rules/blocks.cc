// Rules of the ops that trade blocks of an image for channels or samples.

#include <algorithm>

#include "ops/rules/common.h"

namespace mindspore::ops {
namespace {

void SpreadChannels(Inference &op, Dim block, Format format) {
  DimVector dims = op.DimsOfRank(0, 4);
  Dim &channels = dims[format == NCHW ? 1 : 3];
  op.Require(Eq(Mod(channels, block * block), 0), "{} channels do not fill blocks of {} by {}", channels, block, block);
  channels = FloorDiv(channels, block * block);
  for (const size_t i : {0, 1}) dims[(format == NCHW ? 2 : 1) + i] *= block;
  op.SetShape(std::move(dims));
}

}  // namespace

void InferDepthToSpace(Inference &op) { SpreadChannels(op, PositiveAttr(op, "blocksize"), NCHW); }

void InferDepthToSpaceInFormat(Inference &op) { SpreadChannels(op, PositiveAttr(op, "block_size"), ImageFormat(op)); }

void InferSpaceToDepth(Inference &op) {
  const Dim block = PositiveAttr(op, "blocksize");
  const DimVector x = op.DimsOfRank(0, 4);
  for (const size_t axis : {2, 3}) {
    op.Require(Eq(Mod(x[axis], block), 0), "the size {} of axis {} is no multiple of {}", x[axis], axis, block);
  }
  op.SetShape({x[0], x[1] * block * block, FloorDiv(x[2], block), FloorDiv(x[3], block)});
}

void InferBatchToSpace(Inference &op) {
  const std::span<const int64_t> block = op.op().IntsAttr("block_size");
  op.Check(block.size() == 2 && std::ranges::min(block) >= 1,
           "the attribute block_size must be two sizes of 1 or more, but is {}", Listed{block});
  const auto crops = op.Attr<std::vector<ShapeVector>>("crops");
  op.Check(crops.size() == 2, "the attribute crops must have 2 rows, but has {}", crops.size());

  DimVector dims = op.DimsOfRank(0, 4);
  const Dim area = Dim(block[0]) * block[1];
  op.Require(Eq(Mod(dims[0], area), 0), "a batch of {} does not fill blocks of {} by {}", dims[0], block[0], block[1]);
  dims[0] = FloorDiv(dims[0], area);
  for (const size_t i : {0, 1}) {
    const ShapeVector &crop = crops[i];
    op.Check(crop.size() == 2 && std::ranges::min(crop) >= 0,
             "each row of the attribute crops must be two sizes of 0 or more, but one is {}", Listed{crop});
    const Dim whole = dims[2 + i] * block[i];
    dims[2 + i] = whole - crop[0] - crop[1];
    op.Require(Ge(dims[2 + i], 0), "the crops {} remove more than the size {} of axis {}", Listed{crop}, whole, 2 + i);
  }
  op.SetShape(std::move(dims));
}

}  // namespace mindspore::ops
