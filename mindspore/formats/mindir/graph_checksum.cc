#include "formats/mindir/graph_checksum.h"

#include <zlib.h>

namespace mindspore::mindir {
namespace {

/// A model that was read holds only the place of longer data.
void DropLongData(proto::Tensor &tensor) {
  constexpr size_t kMaxSummed = 512;
  if (tensor.raw_data().size() > kMaxSummed) tensor.clear_raw_data();
  tensor.clear_data_in_file();
}

void DropLongData(proto::Attribute &attribute) {
  if (attribute.has_t()) DropLongData(*attribute.mutable_t());
  for (proto::Tensor &tensor : *attribute.mutable_tensors()) DropLongData(tensor);
  for (proto::Attribute &item : *attribute.mutable_values()) DropLongData(item);
}

class Checksum {
 public:
  void AddBytes(const std::string &bytes) {
    sum_ = crc32_z(sum_, reinterpret_cast<const Bytef *>(bytes.data()), bytes.size());
  }

  template <typename WithAttributes>
  void Add(WithAttributes message) {
    for (proto::Attribute &attribute : *message.mutable_attribute()) DropLongData(attribute);
    AddBytes(message.SerializeAsString());
  }

  void AddGraph(const proto::Graph &graph) {
    for (const proto::Node &node : graph.node()) Add(node);
    for (const proto::ValueInfo &input : graph.input()) AddBytes(input.SerializeAsString());
    for (const proto::ValueInfo &output : graph.output()) AddBytes(output.name());
  }

  uint32_t sum() const { return static_cast<uint32_t>(sum_); }

 private:
  uLong sum_ = 0;
};

}  // namespace

uint32_t GraphChecksum(const proto::Model &model, const proto::Graph &main) {
  Checksum checksum;
  checksum.AddGraph(main);
  for (const proto::Graph &function : model.functions()) checksum.AddGraph(function);
  for (const proto::Primitive &primitive : model.primitives()) checksum.Add(primitive);
  return checksum.sum();
}

}  // namespace mindspore::mindir
