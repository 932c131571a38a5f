# joist_model uses no protobuf: the SDK's public headers and the stage kernel build on it.
joist_add_library(joist_model PUBLIC joist_base)
add_subdirectory(proto)
add_subdirectory(codec)
add_subdirectory(client)

if(JOIST_BUILD_TESTS)
  find_package(yaml-cpp REQUIRED)
  # Only newer versions of yaml-cpp put their target in a namespace.
  joist_add_tests(model_test joist_model_codec joist_model_grpc
                  $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)
  set_property(SOURCE test/installed_beam.cc PROPERTY COMPILE_DEFINITIONS
               JOIST_DEFAULT_PYTHON="${PROJECT_BINARY_DIR}/venv/bin/python"
               JOIST_BEAM_SCRIPT="${CMAKE_CURRENT_SOURCE_DIR}/test/installed_beam.py")

  # Whatever is in proto/beam/ is compared with Beam's, so a new file cannot go unchecked.
  file(GLOB protos CONFIGURE_DEPENDS proto/beam/*.proto)
  set(descriptors ${CMAKE_CURRENT_BINARY_DIR}/descriptors.pb)
  add_custom_command(
    OUTPUT ${descriptors}
    COMMAND ${JOIST_PROTOC} -I${CMAKE_CURRENT_SOURCE_DIR}/proto -o${descriptors} ${protos}
    DEPENDS ${protos}
    VERBATIM)
  target_sources(model_test PRIVATE ${descriptors})
  set_property(SOURCE test/protos_test.cc PROPERTY COMPILE_DEFINITIONS
               JOIST_OUR_DESCRIPTORS="${descriptors}")
endif()
