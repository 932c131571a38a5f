# joist_model uses no protobuf: the SDK's public headers and the stage kernel build on it.
joist_add_library(joist_model PUBLIC joist_base)
add_subdirectory(proto)
joist_add_tests(model_test joist_model joist_model_grpc)
