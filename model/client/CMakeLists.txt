# What the clients of a job server share: C++ programs, and the `joist` command.
joist_add_library(joist_model_client GRPC PUBLIC joist_model_grpc)
