#pragma once

#include "runtime/fusion/graph_view.h"

namespace mindspore::runtime {

/// What follows from weights alone becomes a weight, except for what a product will pack.
void DeriveWeights(GraphView &graph);
/// The same for what no product has packed after all.
void DeriveUnpackedWeights(GraphView &graph);
/// A product or a convolution of 8-bit integers, as such or between dequantisations, keeps them so.
void FuseIntegerProducts(GraphView &graph);
/// GELU, SiLU and hard swish that are spelt out become one op.
void RecogniseActivations(GraphView &graph);
/// So do layer and RMS normalisation over the last axis.
void RecogniseNorms(GraphView &graph);
/// So does a rotary embedding that turns the two halves of the last axis.
void RecogniseRotary(GraphView &graph);
/// Two products around a softmax, with the element-wise ops between them, work on a few rows of scores at a time.
void FuseAttention(GraphView &graph);
/// A convolution or a product keeps its weight, and takes in the bias, scale, residual and activation.
void FuseProducts(GraphView &graph);
/// The same for the convolutions that the device computes by Winograd's method.
void FuseWinograd(GraphView &graph);
/// A recurrent layer keeps its weights.
void FuseRecurrences(GraphView &graph);
/// Of a large table in a file of weights, only the rows that are looked up are read.
void LeaveTablesInFiles(GraphView &graph);
/// Such products of one input share a step.
void MergeProjections(GraphView &graph);
/// Element-wise ops whose results nothing else needs make one pass over memory.
void FuseChains(GraphView &graph);

}  // namespace mindspore::runtime
