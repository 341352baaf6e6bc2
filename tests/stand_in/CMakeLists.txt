# Libraries with the names of NVIDIA's, which tests/python/cuda loads in their place.
find_file(NVRTC_LIBRARY libnvrtc.so.13 HINTS ${CUDA_INCLUDE_DIR}/.. PATH_SUFFIXES lib lib64 REQUIRED)
cmake_path(REPLACE_FILENAME NVRTC_LIBRARY "libnvrtc-builtins.so.13.?" OUTPUT_VARIABLE builtins_pattern)
file(GLOB builtins ${builtins_pattern})

function(stand_in name version)
  add_library(stand_in_${name} SHARED ${ARGN})
  set_target_properties(stand_in_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version})
  target_include_directories(stand_in_${name} SYSTEM PRIVATE ${PRIMIR_CUDA_INCLUDES})
  if(NOT name STREQUAL cuda)
    target_link_libraries(stand_in_${name} PRIVATE stand_in_cuda primir_dnnl ${CMAKE_DL_LIBS})
  endif()
endfunction()

stand_in(cuda 1 driver.cc threads.cc)
stand_in(nvrtc 13 nvrtc.cc)
stand_in(cublasLt 13 blas.cc)
stand_in(cudnn 9 dnn.cc)
target_compile_definitions(stand_in_cuda PRIVATE
  "COMPILE=\"'${CMAKE_CXX_COMPILER}' -include '${CMAKE_CURRENT_SOURCE_DIR}/hardware.cuh' -I '${PROJECT_SOURCE_DIR}/mindspore/runtime/cuda/source'\"")
target_compile_definitions(stand_in_nvrtc PRIVATE "REAL_NVRTC=\"${NVRTC_LIBRARY}\"" "REAL_NVRTC_BUILTINS=\"${builtins}\"")
