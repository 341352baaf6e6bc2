#pragma once

#include <gtest/gtest.h>

namespace UT {  // NOLINT(readability-identifier-naming): MindSpore's name

/// The fixture that MindSpore's op tests derive from.
class Common : public testing::Test {
 public:
  static void SetUpTestCase() {}
  static void TearDownTestCase() {}
  void SetUp() override {}
  void TearDown() override {}
};

}  // namespace UT
