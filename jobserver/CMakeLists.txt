find_package(spdlog REQUIRED)

joist_add_library(joist_jobserver GRPC PUBLIC joist_model
                  PRIVATE joist_fnapi joist_local joist_plan joist_model_grpc)
# Only its headers are used. Its CMake target would link the shared fmt.
target_include_directories(joist_jobserver SYSTEM PRIVATE
  $<TARGET_PROPERTY:spdlog::spdlog_header_only,INTERFACE_INCLUDE_DIRECTORIES>)

add_executable(joist_command command/explain.cc command/main.cc command/serve.cc)
set_target_properties(joist_command PROPERTIES OUTPUT_NAME joist)
target_include_directories(joist_command PRIVATE src)
target_link_libraries(joist_command PRIVATE joist_jobserver joist_fnapi joist_local joist_plan joist_model_grpc CLI11::CLI11)
target_precompile_headers(joist_command REUSE_FROM joist_pch_grpc)
# The command of a PROCESS environment can have no arguments, so `joist boot` has a name of its own.
add_custom_command(TARGET joist_command POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink joist $<TARGET_FILE_DIR:joist_command>/joist-boot)
# CLI11 takes long to optimize, and parses one command line.
set_source_files_properties(command/main.cc PROPERTIES
  COMPILE_DEFINITIONS JOIST_VERSION="${PROJECT_VERSION}"
  COMPILE_OPTIONS -O0
  SKIP_PRECOMPILE_HEADERS ON)

joist_add_tests(jobserver_test joist_jobserver joist_model_grpc)
