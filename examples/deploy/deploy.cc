// Runs an exported model without Python, on inputs of all ones: deploy MODEL.mindir [SYMBOL=SIZE ...]

#include <iostream>
#include <span>
#include <string>

#include "formats/mindir/model.h"
#include "kernels/copy.h"
#include "runtime/executable.h"

namespace {

using mindspore::kernels::Array;

mindspore::symbolic::Bindings ReadSizes(std::span<char *> arguments) {
  mindspore::symbolic::Bindings sizes;
  for (const std::string argument : arguments) {
    const size_t sign = argument.find('=');
    if (sign == std::string::npos) throw std::invalid_argument("write a size like batch=2, not " + argument);
    sizes[argument.substr(0, sign)] = std::stoll(argument.substr(sign + 1));
  }
  return sizes;
}

Array Ones(const mindspore::abstract::AbstractTensor &type, const mindspore::symbolic::Bindings &sizes) {
  mindspore::kernels::Extents shape;
  for (const mindspore::Dim dim : type.dims()) {
    const std::optional<int64_t> size = dim.Evaluate(sizes);
    if (!size) throw std::invalid_argument("give a number for the size " + dim.ToString());
    shape.push_back(*size);
  }
  Array array = Array::Empty(type.dtype(), shape);
  mindspore::kernels::Fill(array, 1);
  return array;
}

void Run(const char *path, const mindspore::symbolic::Bindings &sizes) {
  const auto model = mindspore::mindir::Model::Load(path);
  model.report().ThrowIfFaulty();
  mindspore::runtime::Executable executable(model.graph());

  std::map<std::string, Array> inputs;
  for (const auto &[name, type] : executable.inputs()) {
    inputs.emplace(name, Ones(*type->as<mindspore::abstract::AbstractTensor>(), sizes));
  }
  for (const Array &result : executable.Run(inputs)) {
    constexpr size_t kShown = 10;
    const std::vector<double> values = result.ToVector<double>();
    std::cout << result.ToString();
    for (const double value : std::span(values).first(std::min(values.size(), kShown))) std::cout << ' ' << value;
    std::cout << '\n';
  }
}

}  // namespace

int main(int argc, char **argv) try {
  if (argc < 2) throw std::invalid_argument("usage: deploy MODEL.mindir [SYMBOL=SIZE ...]");
  Run(argv[1], ReadSizes(std::span(argv, argc).subspan(2)));
} catch (const std::exception &error) {
  std::cerr << "deploy: " << error.what() << '\n';
  return 1;
}
