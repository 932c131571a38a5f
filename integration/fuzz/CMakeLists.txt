# libFuzzer targets. README.md says how to run them.
option(JOIST_FUZZ "Build the libFuzzer targets, which needs Clang" OFF)
set(JOIST_FUZZ_SANITIZERS "fuzzer,address,undefined" CACHE STRING "For -fsanitize, with JOIST_FUZZ")

# Only these targets are built by Clang, so they share the libraries of an ordinary build.
if(JOIST_FUZZ)
  find_program(JOIST_CLANG NAMES clang++-19 clang++ REQUIRED)
  set(with_clang ${CMAKE_CURRENT_SOURCE_DIR}/with_compiler.sh ${JOIST_CLANG})
endif()

# The program NAME, from NAME.cc and its other PARTS. It has its own, instrumented copy of the sources
# that it COVERS, and takes the rest from LIBRARIES. It may include the private headers of LAYERS.
# Without JOIST_FUZZ, its own files are just compiled, so they cannot rot.
function(joist_add_fuzzer name)
  cmake_parse_arguments(ARG "" "" "PARTS;LAYERS;COVERS;LIBRARIES" ${ARGN})
  if(JOIST_FUZZ)
    list(TRANSFORM ARG_COVERS PREPEND ${PROJECT_SOURCE_DIR}/)
    file(GLOB covered CONFIGURE_DEPENDS ${ARG_COVERS})
    list(FILTER covered EXCLUDE REGEX "record_transforms")  # It would bring the whole SDK.
    add_executable(${name} ${name}.cc ${ARG_PARTS} ${covered})
    set_target_properties(${name} PROPERTIES CXX_COMPILER_LAUNCHER "${with_clang}"
                                             CXX_LINKER_LAUNCHER "${with_clang}")
    target_compile_definitions(${name} PRIVATE _GLIBCXX_ASSERTIONS)
    target_compile_options(${name} PRIVATE -O1 -gline-tables-only -w
                           -fsanitize=${JOIST_FUZZ_SANITIZERS} -fno-sanitize-recover=all)
    target_link_options(${name} PRIVATE -fsanitize=${JOIST_FUZZ_SANITIZERS})
  else()
    add_library(${name} OBJECT ${name}.cc ${ARG_PARTS})
    target_compile_options(${name} PRIVATE -O0)
  endif()
  foreach(layer IN LISTS ARG_LAYERS)
    target_include_directories(${name} PRIVATE $<TARGET_PROPERTY:${layer},INCLUDE_DIRECTORIES>)
  endforeach()
  target_link_libraries(${name} PRIVATE joist_base ${ARG_LIBRARIES})
endfunction()

joist_add_fuzzer(coders_fuzzer
  LAYERS joist_model joist_model_codec joist_harness
  COVERS model/codec/src/*.cc model/src/layout.cc model/src/row_*.cc model/src/wire.cc
         sdkharness/src/bundle/transcoder.cc
  LIBRARIES joist_model_proto)

joist_add_fuzzer(plans_fuzzer
  PARTS pipeline_mutator.cc
  LAYERS joist_plan
  COVERS runners/plan/src/graph.cc runners/plan/src/validate.cc runners/plan/src/wire_coders.cc
         runners/plan/src/proto/payloads.cc runners/plan/src/proto/read_graph.cc
         runners/plan/src/rewrite/*.cc runners/plan/src/fusion/*.cc
         model/proto/src/*_conversion.cc
  LIBRARIES joist_plan joist_model_proto)
# Coverage of the mutator would tell the fuzzer nothing.
if(JOIST_FUZZ)
  set_property(SOURCE pipeline_mutator.cc PROPERTY COMPILE_OPTIONS -fno-sanitize=all)
endif()

# Abseil's B-trees have another layout under the address sanitizer, so all their users are covered.
joist_add_fuzzer(stored_formats_fuzzer
  PARTS harness_checks.cc
  LAYERS joist_stage joist_host joist_local joist_harness
  COVERS model/src/compact_values.cc model/src/metrics.cc model/src/bounded_trie.cc
         model/src/histogram.cc runners/stage/src/commit_record.cc
         runners/stage/src/storage/compact_pages.cc runners/stage/src/keyed/window_record.cc
         runners/stage/src/storage/memory_store.cc runners/stage/src/keyed/state_overlay.cc
         runners/stage/src/keyed/key_group_state.cc runners/stage/src/keyed/trigger_machine.cc
         runners/host/src/block_file.cc runners/host/src/part_codec.cc
         runners/host/src/spilling_store.cc runners/local/src/durable/job_books.cc
         runners/cluster/worker/packed_record.cc sdkharness/src/runtime/key_table.cc
         sdkharness/src/debug/replay_channel.cc
  LIBRARIES joist_simulation joist_harness joist_zstd)
target_include_directories(stored_formats_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/runners/cluster/worker)

joist_add_fuzzer(file_readers_fuzzer
  LAYERS joist_sdk
  COVERS sdk-cpp/src/io/decoders.cc sdk-cpp/src/io/line_reader.cc sdk-cpp/src/io/text_file.cc
         sdk-cpp/src/io/records/*.cc model/src/utf8.cc
  LIBRARIES joist_model joist_zstd z)
target_include_directories(file_readers_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/sdk-cpp/test)
