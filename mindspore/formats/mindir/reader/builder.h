#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/draft.h"
#include "formats/mindir/reader/term.h"

namespace mindspore::mindir::reader {

using Node = AnfNodePtr;
using Integers = std::vector<int64_t>;

/// A use of a known op that has no mapping. The text goes after the op's name, as in `Gather with batch_dims`.
class Unsupported : public Error {
 public:
  using Error::Error;
};

/// Adds nodes to a graph on behalf of one of MindSpore's, whose name and place they take.
class Builder {
 public:
  Builder(compiler::Draft &draft, compiler::Place place) : draft_(&draft), place_(std::move(place)) {}

  const std::string &name() const { return place_.op; }

  Node Op(std::string_view name, const AnfNodePtrList &operands, const AttrMap &attrs = {}) const;
  AnfNodePtrList Ops(std::string_view name, size_t results, const AnfNodePtrList &operands, AttrMap attrs = {}) const;
  /// A node that checking warns of, and that cannot run.
  Node Opaque(std::string_view detail, const AnfNodePtrList &operands) const;
  void Require(const Node &condition, bool expected, const std::string &message) const;

  static Node List(const Integers &values);
  static Node Index(int64_t value);
  Node Number(double value, TypeId dtype) const;
  Node NumberLike(double value, const Node &like) const { return Number(value, DType(like)); }
  Node Cast(const Node &x, TypeId dtype) const;
  Node Reshape(const Node &x, const Node &shape) const { return Op("Reshape", {x, shape}); }
  Node Unsqueeze(const Node &x, int64_t axis) const { return Op("onnx.Unsqueeze", {x, List({axis})}); }
  Node Expand(const Node &x, const Node &shape) const { return Op("onnx.Expand", {x, shape}); }
  Node Concat(const AnfNodePtrList &parts, int64_t axis = 0) const;
  Node Slice(const Node &x, int64_t axis, int64_t start, int64_t end) const;
  Node Shape(const Node &x) const { return Op("onnx.Shape", {x}); }
  Node Shape(const Node &x, int64_t first, int64_t end) const;
  /// The size of one axis, with rank 0.
  Node Size(const Node &x, int64_t axis) const { return Op("Gather", {Shape(x), Index(axis), Index(0)}); }
  /// The integers from 0 to before `count`.
  Node Count(const Node &count) const { return Op("onnx.Range", {Index(0), count, Index(1)}); }
  /// A number, a tuple of numbers or a tensor, as int64 of rank 1.
  Node Sizes(const Term &term) const;
  /// The terms in the dtype that MindSpore computes with when they meet.
  AnfNodePtrList Promoted(const Terms &terms) const;

  static TypeId DType(const Node &x) { return TypeOf(x).dtype(); }
  static bool IsFloat(const Node &x) { return kFloatTypes.contains(DType(x)); }
  Node AsFloat(const Node &x) const { return IsFloat(x) ? x : Cast(x, kNumberTypeFloat32); }
  // These throw Unsupported for what is not known.
  static int64_t Rank(const Node &x);
  static int64_t FixedSize(const Node &x, int64_t axis);
  /// An axis counted from the first. Throws ValueError if there is no such axis.
  static int64_t Axis(const Node &x, int64_t axis);

 private:
  compiler::Draft *draft_;
  compiler::Place place_;
};

}  // namespace mindspore::mindir::reader
