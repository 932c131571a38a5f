# The Plan alone, for the layers that run one and never see a proto.
add_library(joist_plan_types INTERFACE)
target_include_directories(joist_plan_types INTERFACE include)
target_link_libraries(joist_plan_types INTERFACE joist_model)

joist_add_library(joist_plan PUBLIC joist_plan_types
                  PRIVATE joist_model_proto nlohmann_json::nlohmann_json)
joist_add_tests(plan_test joist_plan joist_model_proto nlohmann_json::nlohmann_json)
