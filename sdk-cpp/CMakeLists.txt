# joist::sdk builds pipelines, submits them to a job server, and is their harness.
joist_add_library(joist_sdk GRPC PUBLIC joist_harness
                  PRIVATE joist_model_client joist_zstd CLI11::CLI11)
add_library(joist::sdk ALIAS joist_sdk)

# joist::joist adds the job server, for programs that run with no endpoint. It is an object file,
# since the SDK refers to it only weakly, and that pulls nothing out of an archive.
add_library(joist_embedded OBJECT embedded/embedded_server.cc)
target_link_libraries(joist_embedded PRIVATE joist_sdk joist_jobserver)
add_library(joist_joist INTERFACE)
target_link_libraries(joist_joist INTERFACE $<TARGET_OBJECTS:joist_embedded> joist_sdk
                      $<LINK_ONLY:joist_jobserver>)
add_library(joist::joist ALIAS joist_joist)

joist_add_examples(joist::joist)

add_subdirectory(kafka)

joist_add_tests(sdk_test joist::joist joist_model_proto)
