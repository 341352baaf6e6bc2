#include "formats/onnx/model.h"
#include "fuzzing.h"

void mindspore::Try(std::string_view bytes) {
  const onnx::Model model = onnx::Model::Parse({bytes, nullptr});
  Print(model.report());
  static_cast<void>(model.Dump());
  static_cast<void>(model.SourceLines());
  if (model.report().ok()) static_cast<void>(model.Annotated());
}
