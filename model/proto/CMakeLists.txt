# joist_model_proto: Beam's messages, and their conversion to the model's plain types.
# joist_model_grpc: the stubs of Beam's services, and the settings that all connections share.

set(service_files artifact_api expansion_api fn_api job_api provision_api)
set(message_files endpoints external_transforms metrics runner_api schema window_fns
    ${service_files})

# A library of what protoc's OUT flag makes of FILES, and of our own SOURCES. Targets that link it
# are compiled after the generation, since its outputs are among the library's sources.
function(joist_add_generated_library target)
  cmake_parse_arguments(ARG "" "SUFFIX" "FILES;OUT;SOURCES;PUBLIC" ${ARGN})
  set(generated)
  foreach(name IN LISTS ARG_FILES)
    set(stem ${CMAKE_CURRENT_BINARY_DIR}/beam/${name}${ARG_SUFFIX})
    add_custom_command(
      OUTPUT ${stem}.cc ${stem}.h
      COMMAND ${JOIST_PROTOC} -I${CMAKE_CURRENT_SOURCE_DIR} ${ARG_OUT} beam/${name}.proto
      DEPENDS beam/${name}.proto
      VERBATIM)
    list(APPEND generated ${stem}.cc ${stem}.h)
  endforeach()
  set_source_files_properties(${generated} PROPERTIES COMPILE_OPTIONS "-O1;-w")

  add_library(${target} STATIC ${generated} ${ARG_SOURCES})
  target_include_directories(${target} SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${target} PUBLIC ${ARG_PUBLIC})
endfunction()

file(GLOB conversions CONFIGURE_DEPENDS src/*.cc)
list(FILTER conversions EXCLUDE REGEX "/rpc\\.cc$")
joist_add_generated_library(joist_model_proto
  FILES ${message_files}
  SUFFIX .pb
  OUT --cpp_out=${CMAKE_CURRENT_BINARY_DIR}
  SOURCES ${conversions}
  PUBLIC joist_model joist_protobuf)

joist_add_generated_library(joist_model_grpc
  FILES ${service_files}
  SUFFIX .grpc.pb
  OUT --grpc_out=${CMAKE_CURRENT_BINARY_DIR} --plugin=protoc-gen-grpc=${JOIST_GRPC_PLUGIN}
  SOURCES src/rpc.cc
  PUBLIC joist_model_proto joist_grpc)
