joist_import(joist_flink_zlib MODULES zlib)
joist_add_library(joist_flink PUBLIC joist_cluster
                  PRIVATE joist_fnapi joist_stage joist_flink_zlib nlohmann_json::nlohmann_json)
# They wait for the network, and Beast and the JSON parser take long to optimize.
set_source_files_properties(src/http_client.cc src/rest_api.cc PROPERTIES COMPILE_OPTIONS -O0
                            SKIP_PRECOMPILE_HEADERS ON)
