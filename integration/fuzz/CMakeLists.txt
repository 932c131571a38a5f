# libFuzzer targets. README.md says how to run them.
option(JOIST_FUZZ "Build the libFuzzer targets, which needs Clang" OFF)
set(JOIST_FUZZ_SANITIZERS "fuzzer,address,undefined" CACHE STRING "For -fsanitize, with JOIST_FUZZ")

# The program NAME, from NAME.cc. It has its own, instrumented copy of the SOURCES that it covers,
# and only the headers of LAYER. Without JOIST_FUZZ, NAME.cc is just compiled, so it cannot rot.
function(joist_add_fuzzer name)
  cmake_parse_arguments(ARG "" "LAYER" "SOURCES;LIBRARIES" ${ARGN})
  if(JOIST_FUZZ)
    add_executable(${name} ${name}.cc ${ARG_SOURCES})
    target_compile_definitions(${name} PRIVATE _GLIBCXX_ASSERTIONS)
    target_compile_options(${name} PRIVATE -O1 -gline-tables-only
                           -fsanitize=${JOIST_FUZZ_SANITIZERS} -fno-sanitize-recover=all)
    target_link_options(${name} PRIVATE -fsanitize=${JOIST_FUZZ_SANITIZERS})
  else()
    add_library(${name} OBJECT ${name}.cc)
    target_compile_options(${name} PRIVATE -O0)
  endif()
  target_include_directories(${name} PRIVATE $<TARGET_PROPERTY:${ARG_LAYER},INCLUDE_DIRECTORIES>
                             $<TARGET_PROPERTY:${ARG_LAYER},SOURCE_DIR>/test)
  target_link_libraries(${name} PRIVATE joist_base ${ARG_LIBRARIES})
endfunction()

set(io ${PROJECT_SOURCE_DIR}/sdk-cpp/src/io)
set(model ${PROJECT_SOURCE_DIR}/model/src)
file(GLOB records CONFIGURE_DEPENDS ${io}/records/*.cc)
list(FILTER records EXCLUDE REGEX "record_transforms")  # It would bring the whole SDK.
joist_add_fuzzer(file_readers_fuzzer LAYER joist_sdk LIBRARIES joist_zstd z
                 SOURCES ${io}/decoders.cc ${io}/line_reader.cc ${io}/text_file.cc ${records}
                         ${model}/format.cc ${model}/utf8.cc)
