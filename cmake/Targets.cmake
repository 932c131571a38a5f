# How a layer declares its library and its unit tests.

# What every layer uses. Debian has no archive of fmt, so it is compiled from its headers.
add_library(joist_base INTERFACE)
target_link_libraries(joist_base INTERFACE joist_abseil fmt::fmt-header-only)

# Third-party headers are most of each file's compile time, so all targets share them precompiled.
set(common_headers <algorithm> <chrono> <deque> <filesystem> <functional> <map> <memory> <mutex>
    <optional> <random> <set> <span> <string> <thread> <variant> <vector>
    <absl/container/btree_map.h> <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h>
    <absl/status/statusor.h> <absl/strings/str_cat.h> <absl/strings/str_join.h>
    <absl/synchronization/mutex.h> <fmt/format.h>)
set(protobuf_headers <google/protobuf/generated_message_reflection.h>
    <google/protobuf/map_field_inl.h> <google/protobuf/message.h> <google/protobuf/struct.pb.h>)
set(grpc_headers <grpcpp/grpcpp.h> <grpcpp/impl/codegen/proto_utils.h>)

function(joist_add_precompiled_headers target)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cc CONTENT "")
  add_library(${target} OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/empty.cc)
  target_link_libraries(${target} PRIVATE joist_base)
  target_precompile_headers(${target} PRIVATE ${ARGN})
endfunction()

joist_add_precompiled_headers(joist_pch_common ${common_headers})
joist_add_precompiled_headers(joist_pch_grpc ${common_headers} ${protobuf_headers} ${grpc_headers})

# A static library of the current folder's src/, which exposes only its include/.
# GRPC picks the larger precompiled header, for a layer that mostly handles protos.
function(joist_add_library target)
  cmake_parse_arguments(ARG "GRPC" "" "PUBLIC;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cc)
  add_library(${target} STATIC ${sources})
  target_include_directories(${target} PUBLIC include PRIVATE src)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_link_libraries(${target} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE} joist_base)
  if(ARG_GRPC)
    target_precompile_headers(${target} REUSE_FROM joist_pch_grpc)
  else()
    target_precompile_headers(${target} REUSE_FROM joist_pch_common)
  endif()
endfunction()

# A program of each file in the current folder's examples/. Their targets have plain names, such
# as wordcount, which a project that includes Joist may want for itself.
function(joist_add_examples)
  if(NOT JOIST_BUILD_EXAMPLES)
    return()
  endif()
  file(GLOB sources CONFIGURE_DEPENDS examples/*.cc)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE ${ARGN})
  endforeach()
endfunction()

if(JOIST_BUILD_TESTS)
  enable_testing()
  if(Catch2_VERSION VERSION_LESS 3)
    set(catch_header <catch2/catch.hpp>)
  else()
    set(catch_header <catch2/catch_all.hpp>)
  endif()
  joist_add_precompiled_headers(joist_pch_test ${common_headers} ${protobuf_headers}
                                ${catch_header})
  target_compile_options(joist_pch_test PRIVATE -O0)
endif()

# A Catch2 program of the current folder's test/, in build/test/. It may include from src/.
# Tests are not optimized: they take longer to compile than to run.
function(joist_add_tests target)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS test/*.cc)
  if(NOT JOIST_BUILD_TESTS OR NOT sources)
    return()
  endif()
  add_executable(${target} ${sources})
  target_include_directories(${target} PRIVATE src test)
  target_link_libraries(${target} PRIVATE joist_catch2 joist_base ${ARGN})
  target_compile_options(${target} PRIVATE -O0)
  target_precompile_headers(${target} REUSE_FROM joist_pch_test)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
  add_test(NAME ${target} COMMAND ${target})
endfunction()
