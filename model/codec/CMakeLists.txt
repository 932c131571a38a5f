# A library of its own, because rows need protobuf and few programs need dynamic values.
joist_add_library(joist_model_codec PUBLIC joist_model PRIVATE joist_model_proto)
