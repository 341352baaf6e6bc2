#pragma once

// Messages are walked field by field, in place. Parsing a whole model into objects would copy every name and weight.

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/message_lite.h>
#include <google/protobuf/wire_format_lite.h>

#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "utils/error.h"

namespace mindspore::formats {

using WireFormat = google::protobuf::internal::WireFormatLite;

constexpr size_t kMaxMessageSize = std::numeric_limits<int>::max();

/// Bytes that are no valid message. The text says why, and whoever knows the file's name adds that.
class Malformed : public FileError {
 public:
  using FileError::FileError;
};

[[noreturn]] void ThrowDamaged();
[[noreturn]] void ThrowCutShort(size_t missing);

class Field {
 public:
  int number() const { return WireFormat::GetTagFieldNumber(tag_); }
  /// The field with its tag.
  std::string_view raw() const { return raw_; }

  // Each throws Malformed if the field is of another type.
  std::string_view bytes() const { return Expect(WireFormat::WIRETYPE_LENGTH_DELIMITED).bytes_; }
  int64_t integer() const { return static_cast<int64_t>(Expect(WireFormat::WIRETYPE_VARINT).value_); }
  float real() const { return WireFormat::DecodeFloat(Expect(WireFormat::WIRETYPE_FIXED32).value_); }
  // For a repeated field, which may be packed.
  void AppendTo(std::vector<int64_t> &integers) const;
  void AppendTo(std::vector<float> &reals) const;

 private:
  friend class FieldReader;

  bool Is(WireFormat::WireType type) const { return WireFormat::GetTagWireType(tag_) == type; }
  const Field &Expect(WireFormat::WireType type) const {
    if (!Is(type)) ThrowDamaged();
    return *this;
  }

  uint32_t tag_ = 0;
  uint64_t value_ = 0;
  std::string_view bytes_;
  std::string_view raw_;
};

class FieldReader {
 public:
  /// `message` must not be longer than `kMaxMessageSize`.
  explicit FieldReader(std::string_view message)
      : message_(message),
        input_(reinterpret_cast<const uint8_t *>(message.data()), static_cast<int>(message.size())) {}

  /// Null after the last field.
  const Field *Next() {
    const size_t start = input_.CurrentPosition();
    if (start == message_.size()) return nullptr;
    field_.tag_ = input_.ReadTagNoLastTag();
    if (field_.number() == 0 || !ReadValue()) ThrowDamaged();
    field_.raw_ = {message_.data() + start, input_.CurrentPosition() - start};
    return &field_;
  }

 private:
  bool ReadValue() {
    if (field_.Is(WireFormat::WIRETYPE_LENGTH_DELIMITED)) {
      if (!input_.ReadVarint64(&field_.value_)) return false;
      const size_t left = message_.size() - input_.CurrentPosition();
      if (field_.value_ > left) ThrowCutShort(field_.value_ - left);
      field_.bytes_ = {message_.data() + input_.CurrentPosition(), field_.value_};
      return input_.Skip(static_cast<int>(field_.value_));
    }
    if (field_.Is(WireFormat::WIRETYPE_VARINT)) return input_.ReadVarint64(&field_.value_);
    if (field_.Is(WireFormat::WIRETYPE_FIXED64)) return input_.ReadLittleEndian64(&field_.value_);
    if (field_.Is(WireFormat::WIRETYPE_START_GROUP)) return WireFormat::SkipField(&input_, field_.tag_);
    uint32_t word = 0;
    if (!field_.Is(WireFormat::WIRETYPE_FIXED32) || !input_.ReadLittleEndian32(&word)) return false;
    field_.value_ = word;
    return true;
  }

  std::string_view message_;
  google::protobuf::io::CodedInputStream input_;
  Field field_;
};

/// A small message, parsed whole.
template <typename Message>
Message Parsed(std::string_view bytes) {
  Message message;
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) ThrowDamaged();
  return message;
}

/// An encoded message, put together from parts of the original and new ones without copying the former.
class Rope {
 public:
  /// `bytes` must outlive the rope.
  void Borrow(std::string_view bytes);
  void Own(std::string bytes);
  void AddMessage(int field_number, Rope message);
  void AddMessage(int field_number, const google::protobuf::MessageLite &message);

  const std::vector<std::string_view> &pieces() const { return pieces_; }
  size_t size() const { return size_; }

 private:
  std::vector<std::string_view> pieces_;
  std::vector<std::unique_ptr<std::string>> owned_;
  size_t size_ = 0;
};

/// Writes the tag and the length that start a field of `size` bytes, and gives their end.
inline char *WriteHeader(char *out, int field_number, size_t size) {
  uint8_t *length =
    WireFormat::WriteTagToArray(field_number, WireFormat::WIRETYPE_LENGTH_DELIMITED, reinterpret_cast<uint8_t *>(out));
  return reinterpret_cast<char *>(google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(size, length));
}
void AppendHeader(std::string &out, int field_number, size_t size);

/// The length of a field of `size` bytes, with its header. Field numbers below 16 have a tag of one byte.
inline size_t FieldSize(size_t size) { return 1 + WireFormat::LengthDelimitedSize(size); }

}  // namespace mindspore::formats
