# `./build.sh deploy` builds this against an installed primir, and runs it.
cmake_minimum_required(VERSION 3.25)
project(deploy LANGUAGES CXX)

# primir's own test build includes this folder, and has the targets already.
if(NOT TARGET primir::runtime)
  find_package(primir 0.1 REQUIRED)
endif()

add_executable(deploy deploy.cc)
target_link_libraries(deploy PRIVATE primir::formats primir::runtime)
