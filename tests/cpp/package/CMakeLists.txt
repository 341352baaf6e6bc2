# A user's project, which tests/python/test_package.py builds against the installed package.
cmake_minimum_required(VERSION 3.25)
project(primir_user LANGUAGES CXX)

find_package(primir 0.1 REQUIRED)
find_package(GTest REQUIRED)

add_executable(own_tests ../core/ops/test_registry.cc ../formats/test_onnx_model.cc ../runtime/test_devices.cc)
target_include_directories(own_tests PRIVATE ..)
target_link_libraries(own_tests
  PRIVATE primir::core primir::kernels primir::compiler primir::formats primir::runtime GTest::gmock_main)

# One of MindSpore's op tests, which must find all that it includes in the package.
if(OP_TEST)
  add_executable(op_test ${OP_TEST})
  target_link_libraries(op_test PRIVATE primir::core GTest::gtest_main)
endif()
