#include "formats/mindir/model.h"
#include "fuzzing.h"

void mindspore::Try(std::string_view bytes) {
  const mindir::Model model = mindir::Model::Load(FileWith(bytes));
  Print(model.report());
  static_cast<void>(model.Dump());
}
