# primir export examples/lenet.py:LeNet --input 'x=f32[batch,1,32,32]' -o lenet.mindir
# cmake --install build --prefix DIR
# cmake -S examples/deploy -B /tmp/deploy -DCMAKE_PREFIX_PATH=DIR && cmake --build /tmp/deploy
# /tmp/deploy/deploy lenet.mindir batch=2
cmake_minimum_required(VERSION 3.25)
project(deploy LANGUAGES CXX)

# primir's own test build includes this folder, and has the targets already.
if(NOT TARGET primir::runtime)
  find_package(primir 0.1 REQUIRED)
endif()

add_executable(deploy deploy.cc)
target_link_libraries(deploy PRIVATE primir::formats primir::runtime)
