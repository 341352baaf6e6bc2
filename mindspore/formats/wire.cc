#include "formats/wire.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "utils/text.h"

namespace mindspore::formats {

void ThrowDamaged() { throw Malformed("it is damaged, or in another format"); }

void ThrowCutShort(size_t missing) {
  throw Malformed(fmt::format("it is truncated or damaged: a field runs {} past the end", Counted(missing, "byte")));
}

void Field::AppendTo(std::vector<int64_t> &integers) const {
  constexpr size_t kUsualCount = 4;
  integers.reserve(kUsualCount);
  if (!Is(WireFormat::WIRETYPE_LENGTH_DELIMITED)) return integers.push_back(integer());
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t *>(bytes_.data()),
                                               static_cast<int>(bytes_.size()));
  for (uint64_t value = 0; input.CurrentPosition() < std::ssize(bytes_);
       integers.push_back(static_cast<int64_t>(value))) {
    if (!input.ReadVarint64(&value)) ThrowDamaged();
  }
}

void Field::AppendTo(std::vector<float> &reals) const {
  if (!Is(WireFormat::WIRETYPE_LENGTH_DELIMITED)) return reals.push_back(real());
  if (bytes_.size() % sizeof(float) != 0) ThrowDamaged();
  for (size_t at = 0; at < bytes_.size(); at += sizeof(float))
    std::memcpy(&reals.emplace_back(), &bytes_[at], sizeof(float));
}

void Rope::Borrow(std::string_view bytes) {
  size_ += bytes.size();
  if (!pieces_.empty() && pieces_.back().end() == bytes.begin()) {
    pieces_.back() = {pieces_.back().begin(), bytes.end()};
  } else {
    pieces_.push_back(bytes);
  }
}

void Rope::Own(std::string bytes) { Borrow(*owned_.emplace_back(std::make_unique<std::string>(std::move(bytes)))); }

void Rope::AddMessage(int field_number, Rope message) {
  std::string header;
  AppendHeader(header, field_number, message.size_);
  Own(std::move(header));
  for (const std::string_view piece : message.pieces_) Borrow(piece);
  std::ranges::move(message.owned_, std::back_inserter(owned_));
}

void Rope::AddMessage(int field_number, const google::protobuf::MessageLite &message) {
  std::string field;
  AppendHeader(field, field_number, message.ByteSizeLong());
  if (!message.AppendToString(&field)) throw FileError("a part of the model is above the format's limit of 2 GiB");
  Own(std::move(field));
}

void AppendHeader(std::string &out, int field_number, size_t size) {
  std::array<char, 16> buffer;
  out.append(buffer.data(), WriteHeader(buffer.data(), field_number, size));
}

}  // namespace mindspore::formats
