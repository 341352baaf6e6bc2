# A user's project, which tests/python/test_package.py builds against the installed package.
cmake_minimum_required(VERSION 3.25)
project(primir_user LANGUAGES CXX)

find_package(primir 0.1 REQUIRED)
find_package(GTest REQUIRED)

add_executable(own_tests ../core/ops/test_registry.cc ../formats/test_onnx_model.cc ../runtime/test_devices.cc)
target_include_directories(own_tests PRIVATE ..)
target_link_libraries(own_tests
  PRIVATE primir::core primir::kernels primir::compiler primir::formats primir::runtime GTest::gmock_main)

# The tests of the op classes, which get every header but their own helper from the package. As one unit they build fast.
file(GLOB class_sources ../core/ops/classes/*.cc)
add_executable(class_tests ${class_sources})
set_target_properties(class_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(class_tests PRIVATE primir::core GTest::gtest_main)

# One of MindSpore's op tests, which must find all that it includes in the package.
if(OP_TEST)
  add_executable(op_test ${OP_TEST})
  target_link_libraries(op_test PRIVATE primir::core GTest::gtest_main)
endif()
