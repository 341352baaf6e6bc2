#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "formats/file.h"
#include "formats/onnx/load_options.h"

namespace mindspore::onnx {

namespace simplify {
struct Document;
}

struct SimplifyOptions {
  /// Types and sizes that the result has in place of the file's, and inputs that become constants.
  LoadOptions types;
  /// The names of passes to leave out.
  std::vector<std::string> skip;
  /// Values that stay, under their names.
  std::vector<std::string> keep;
  /// Values at which to cut the model.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  /// Whether axes with one name may be taken to be equal, which no runtime enforces.
  bool trust_labels = false;
};

/// What a model consists of.
struct Census {
  /// Nodes by operator, also in sub-graphs and functions. Constants are not counted.
  std::map<std::string, size_t> operators;
  /// With the data in other files.
  size_t bytes = 0;
};

/// A model that gives the results of another for all inputs that the other accepts, with fewer nodes.
///
/// Making one throws FileError for what is not a model, UsageError for options that do not fit it, and ValueError or
/// TypeError if it is faulty.
class Simplified {
 public:
  static Simplified Load(const std::filesystem::path &path, const SimplifyOptions &options = {});
  static Simplified Parse(formats::SharedBytes bytes, const SimplifyOptions &options = {});

  /// In the order in which they run.
  static std::vector<std::string> PassNames();

  const Census &before() const { return before_; }
  const Census &after() const { return after_; }

  /// External data is referred to as it was.
  std::string Encoded() const;
  /// Writes atomically. External weights get a file of their own if some are new or the folder is another. False if
  /// they are out of reach and absent.
  bool Save(const std::filesystem::path &path) const;

 private:
  Simplified(std::shared_ptr<simplify::Document> document, const SimplifyOptions &options);

  std::shared_ptr<simplify::Document> document_;
  Census before_;
  Census after_;
};

}  // namespace mindspore::onnx
