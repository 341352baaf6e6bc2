# Outside their own builds these are compiled only on request, and are listed for clang-tidy and editors.

foreach(name IN ITEMS onnx mindir checkpoint types)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL fuzz_${name}.cc fuzz_entry.cc)
  target_link_libraries(fuzz_${name} PRIVATE primir::formats)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()

add_executable(threads EXCLUDE_FROM_ALL threads.cc)
target_link_libraries(threads PRIVATE primir::formats primir::runtime)
