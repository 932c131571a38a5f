joist_add_library(joist_harness GRPC PUBLIC joist_model Boost::headers PRIVATE joist_model_grpc)
# A harness refuses functions from any other build of its program.
target_link_options(joist_harness INTERFACE LINKER:--build-id)
joist_add_tests(harness_test joist_harness joist_model_grpc)
