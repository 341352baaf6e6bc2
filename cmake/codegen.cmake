# The generator runs when CMake configures, which it does again whenever a declaration changes. So the generated headers
# exist before the first build, for editors and linters too.
set(PRIMIR_GENERATED ${PROJECT_BINARY_DIR}/generated)
file(GLOB_RECURSE codegen_inputs CONFIGURE_DEPENDS codegen/*.py mindspore/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${codegen_inputs})
execute_process(
  COMMAND ${Python_EXECUTABLE} -B -m codegen mindspore ${PRIMIR_GENERATED}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMAND_ERROR_IS_FATAL ANY)

set(PRIMIR_PROTO ${PROJECT_BINARY_DIR}/proto)
file(MAKE_DIRECTORY ${PRIMIR_PROTO})
foreach(schema IN ITEMS formats/onnx/onnx formats/mindir/mindir formats/mindir/record)
  add_custom_command(
    OUTPUT ${PRIMIR_PROTO}/${schema}.pb.cc ${PRIMIR_PROTO}/${schema}.pb.h
    COMMAND protobuf::protoc --cpp_out=${PRIMIR_PROTO} ${schema}.proto
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/mindspore
    DEPENDS mindspore/${schema}.proto)
  list(APPEND PRIMIR_PROTO_SOURCES ${PRIMIR_PROTO}/${schema}.pb.cc)
endforeach()
add_custom_target(primir_codegen DEPENDS ${PRIMIR_PROTO_SOURCES})
