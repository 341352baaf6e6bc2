# cmake --install build --prefix DIR
# cmake -S examples/plugin -B /tmp/plugin -DCMAKE_PREFIX_PATH=DIR && cmake --build /tmp/plugin
cmake_minimum_required(VERSION 3.25)
project(plugin LANGUAGES CXX)

# primir's own test build includes this folder, and has the targets already.
if(NOT TARGET primir::core)
  find_package(primir 0.1 REQUIRED)
endif()

add_library(frames MODULE rules.cc)
target_link_libraries(frames PRIVATE primir::core)
