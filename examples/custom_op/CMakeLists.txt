# cmake --install build --prefix DIR
# cmake -S examples/custom_op -B /tmp/custom_op -DCMAKE_PREFIX_PATH=DIR && cmake --build /tmp/custom_op
cmake_minimum_required(VERSION 3.25)
project(custom_op LANGUAGES CXX)

# primir's own test build includes this folder, and has the targets already.
if(NOT TARGET primir::runtime)
  find_package(primir 0.1 REQUIRED)
endif()

add_executable(custom_op custom_op.cc)
target_link_libraries(custom_op PRIVATE primir::core primir::kernels primir::runtime)
