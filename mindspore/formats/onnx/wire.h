#pragma once

#include "formats/onnx/onnx.pb.h"
#include "formats/wire.h"

namespace mindspore::onnx {

namespace proto = ::primir::onnx_proto;

using formats::AppendHeader, formats::Field, formats::FieldReader, formats::FieldSize, formats::kMaxMessageSize;
using formats::Malformed, formats::Parsed, formats::Rope, formats::ThrowDamaged, formats::WireFormat;

}  // namespace mindspore::onnx
