cmake_minimum_required(VERSION 3.25)

file(STRINGS pyproject.toml version_line REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(primir VERSION ${version} LANGUAGES CXX)

option(PRIMIR_PYTHON "Build the Python extension" OFF)
option(PRIMIR_TESTS "Build the C++ tests" OFF)
option(PRIMIR_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
set(PRIMIR_OPS "" CACHE STRING "Keep only the kernels of these ops, as `primir ops MODEL` prints them")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)
include(cmake/codegen.cmake)

add_subdirectory(mindspore)
if(PRIMIR_PYTHON)
  add_subdirectory(python)
endif()
if(PRIMIR_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()

include(cmake/package.cmake)
