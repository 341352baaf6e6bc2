#include "ops/rules/common.h"

namespace mindspore::ops {

void InferMfcc(Inference &op) {
  // MindSpore infers the shape with an unset filter bank and any number of sample rates, so the kernel checks those.
  const DimVector spectrogram = op.DimsOfRank(0, 3);
  op.SetShape({spectrogram[0], spectrogram[1], PositiveAttr(op, "dct_coeff_num")});
}

}  // namespace mindspore::ops
