// The C++ entry to ONNX models. The format itself is tested from Python, against onnx.

#include "common/helpers.h"
#include "formats/onnx/model.h"

namespace mindspore::onnx {
namespace {

using testing::HasSubstr;

// Protocol Buffers' encoding, for numbers and lengths below 128.
std::string Field(int number, int value) { return {static_cast<char>(number << 3), static_cast<char>(value)}; }
std::string Field(int number, const std::string &bytes) {
  return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(bytes.size())} + bytes;
}

std::string FloatMatrix(const std::string &name, const std::string &rows, const std::string &columns) {
  return Field(1, name) + Field(2, Field(1, Field(1, 1) + Field(2, Field(1, rows) + Field(1, columns))));
}

/// `y = MatMul(x: float[n, k], w: float[3, 4])`, with no type stated for `y`.
std::string Product() {
  const std::string node = Field(1, "x") + Field(1, "w") + Field(2, "y") + Field(3, "fc") + Field(4, "MatMul");
  const std::string inputs =
    Field(11, FloatMatrix("x", Field(2, "n"), Field(2, "k"))) + Field(11, FloatMatrix("w", Field(1, 3), Field(1, 4)));
  return Field(1, 8) + Field(7, Field(1, node) + inputs + Field(12, Field(1, "y"))) + Field(8, Field(2, 17));
}

Model Parse(const std::string &bytes, const LoadOptions &options = {}) {
  const auto owner = std::make_shared<std::string>(bytes);
  return Model::Parse({*owner, owner}, options);
}

TEST(OnnxModel, ItsReportOutlivesIt) {
  const compiler::Report report = Parse(Product()).report();
  EXPECT_TRUE(report.ok());
  EXPECT_EQ(report.outputs.at(0).name, "y");
  EXPECT_EQ(report.outputs.at(0).type->ToString(), "float32[n, 4]");
  EXPECT_EQ(report.requirements.at(0).condition.ToString(), "k == 3");
  EXPECT_EQ(report.requirements.at(0).where, "fc");
}

TEST(OnnxModel, StatesTheTypeOfItsOutput) {
  EXPECT_THAT(Parse(Product()).Annotated(), HasSubstr(FloatMatrix("y", Field(2, "n"), Field(1, 4))));
}

TEST(OnnxModel, AFaultIsReportedButBadUsageThrows) {
  const Model faulty = Parse(Product(), {.dims = {{"k", 5}}});
  EXPECT_FAILS(faulty.report().ThrowIfFaulty(), ValueError, "MatMul 'fc'");
  EXPECT_THROW(Parse(Product(), {.dims = {{"other", 5}}}), UsageError);
  EXPECT_THROW(Parse(Product().substr(0, 20)), FileError);
}

}  // namespace
}  // namespace mindspore::onnx
