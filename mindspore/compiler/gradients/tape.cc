#include "compiler/gradients/tape.h"

namespace mindspore::compiler {
namespace {

AnfNodePtr SizeOf(Emitter &out, const AnfNodePtr &value, int64_t axis) {
  return out.Op("onnx.Shape", {value}, {{"start", MakeValue(axis)}, {"end", MakeValue(axis + 1)}});
}

AnfNodePtr KnownSize(Emitter &out, Dim size, std::span<const Record> known) {
  if (size.is_static()) return Emitter::Ints({size.value()});
  for (const Record &other : known) {
    const DimSpan dims = other.type->dims();
    if (const auto found = std::ranges::find(dims, size); found != dims.end()) {
      return SizeOf(out, other.value, found - dims.begin());
    }
  }
  return nullptr;
}

}  // namespace

abstract::AbstractTensorPtr AnySizes(TypeId dtype, size_t rank) {
  return std::make_shared<abstract::AbstractTensor>(dtype, abstract::Shape(ShapeVector(rank, -1)));
}

AnfNodePtr Restored(Emitter &out, const AnfNodePtr &elements, const AnfNodePtr &sizes,
                    const abstract::AbstractTensor &type, std::span<const Record> known) {
  AnfNodePtrList parts = {Emitter::Ints({})};
  for (int64_t axis = 0; axis < std::ssize(type.dims()); ++axis) {
    const AnfNodePtr size = KnownSize(out, type.dims()[axis], known);
    parts.push_back(size != nullptr ? size : out.Slice(sizes, Emitter::Ints({axis}), Emitter::Ints({axis + 1})));
  }
  return out.Op("Reshape", {elements, out.Op("Concat", std::move(parts))});
}

std::vector<Record> AppendToTapes(Emitter &body, std::span<const Record> records) {
  std::vector<Record> tapes;
  AnfNodePtrList index;
  for (const Record &record : records) {
    const AnfNodePtr tape = body.graph().add_parameter();
    const AnfNodePtr flat = body.Op("Reshape", {record.value, Emitter::Ints({-1})});
    tapes.push_back({body.Op("Concat", {tape, flat}), AnySizes(record.type->dtype(), 1)});
    index.push_back(body.Op("onnx.Shape", {tape}));
    index.push_back(body.Op("onnx.Shape", {record.value}));
  }
  index.insert(index.begin(), body.graph().add_parameter());
  tapes.push_back({body.Op("Concat", std::move(index)), AnySizes(kNumberTypeInt64, 1)});
  return tapes;
}

AnfNodePtr TapeReader::Entries(int64_t count) {
  std::vector<int64_t> offsets;
  while (std::ssize(offsets) < count) offsets.push_back(width_++);
  return body_.Op("onnx.GatherElements", {tapes_.back(), body_.Op("Add", {row_, Emitter::Ints(offsets)})});
}

AnfNodePtr TapeReader::Next(const abstract::AbstractTensor &type, std::span<const Record> known) {
  const AnfNodePtr start = Entries(1);
  const AnfNodePtr sizes = Entries(std::ssize(type.dims()));
  const AnfNodePtr end = body_.Op("Add", {start, body_.Op("ReduceProd", {sizes})});
  return Restored(body_, body_.Slice(tapes_[next_++], start, end), sizes, type, known);
}

}  // namespace mindspore::compiler
