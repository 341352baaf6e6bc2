find_package(GTest REQUIRED)

# One program for each folder, so that a change relinks little.
function(primir_test folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  if(NOT sources)
    return()
  endif()
  add_executable(test_${folder} ${sources})
  target_include_directories(test_${folder} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(test_${folder} PRIVATE ${ARGN} GTest::gmock_main)
  target_compile_options(test_${folder} PRIVATE -O0 -Wno-sign-compare)
  primir_compile_by_folder(test_${folder})
  add_test(NAME ${folder} COMMAND test_${folder})
endfunction()

primir_test(core primir::core)
primir_test(kernels primir::runtime)  # The tuned kernels must pass the same tests.
primir_test(compiler primir::compiler)
primir_test(formats primir::formats)
primir_test(runtime primir::runtime)

add_subdirectory(${PROJECT_SOURCE_DIR}/examples/custom_op custom_op)
target_compile_options(custom_op PRIVATE -O0)
add_test(NAME custom_op COMMAND custom_op)

add_subdirectory(${PROJECT_SOURCE_DIR}/examples/deploy deploy)
target_compile_options(deploy PRIVATE -O0)

add_subdirectory(${PROJECT_SOURCE_DIR}/examples/plugin plugin)
target_compile_options(frames PRIVATE -O0)
