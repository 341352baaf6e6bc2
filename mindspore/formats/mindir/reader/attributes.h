#pragma once

// An attribute holds a value or a type, in the oldest dialect's encoding or in that of the others.

#include "formats/mindir/model_file.h"
#include "formats/mindir/reader/recorded_type.h"

namespace mindspore::mindir::reader {

/// None for the kinds that no op computes with, such as a class.
ValuePtr ReadValue(const proto::Attribute &attribute, const ModelFile &file);

/// Whether an attribute of a node is the type of its result.
bool IsResultType(const proto::Attribute &attribute);
RecordedType TypeOfResult(const proto::Node &node);
RecordedType TypeOfInput(const proto::ValueInfo &input);

}  // namespace mindspore::mindir::reader
