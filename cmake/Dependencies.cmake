# Third-party libraries, as the targets joist_abseil, joist_protobuf, joist_grpc, joist_zstd,
# joist_rocksdb and joist_catch2, beside those that their own CMake packages define.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Boost 1.81 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_program(JOIST_PROTOC protoc REQUIRED)
find_program(JOIST_GRPC_PLUGIN grpc_cpp_plugin REQUIRED)

# Defines `target` from pkg-config modules. With JOIST_STATIC it links their archives, so that a
# staged binary runs on a machine that has nothing installed. SHARED names the exceptions.
function(joist_import target)
  cmake_parse_arguments(ARG "" "" "MODULES;LIBRARIES;SHARED" ${ARGN})
  pkg_check_modules(${target} REQUIRED QUIET ${ARG_MODULES})
  set(names ${ARG_LIBRARIES} ${${target}_LIBRARIES})
  if(JOIST_STATIC)
    list(APPEND names ${${target}_STATIC_LIBRARIES})
  endif()
  list(REMOVE_DUPLICATES names)
  list(REMOVE_ITEM names dl m pthread rt atomic)

  set(files)
  foreach(name IN LISTS names)
    set(candidates ${name})
    if(JOIST_STATIC AND NOT name IN_LIST ARG_SHARED)
      list(PREPEND candidates lib${name}.a)
    endif()
    find_library(JOIST_LIBRARY_${JOIST_STATIC}_${name} NAMES ${candidates}
                 HINTS ${${target}_LIBRARY_DIRS} REQUIRED)
    list(APPEND files ${JOIST_LIBRARY_${JOIST_STATIC}_${name}})
  endforeach()

  add_library(${target} INTERFACE)
  set_target_properties(${target} PROPERTIES JOIST_LIBRARY_FILES "${files}")  # For Install.cmake.
  target_include_directories(${target} SYSTEM INTERFACE ${${target}_INCLUDE_DIRS})
  # One argument, so that CMake keeps the group whole: the archives refer to each other in cycles.
  list(JOIN files "," group)
  target_link_libraries(${target} INTERFACE "-Wl,--start-group,${group},--end-group"
                        Threads::Threads ${CMAKE_DL_LIBS})
  if(JOIST_STATIC)
    target_link_options(${target} INTERFACE -static-libstdc++ -static-libgcc)
  endif()
endfunction()

joist_import(joist_abseil MODULES absl_btree absl_cleanup absl_flat_hash_map absl_flat_hash_set
             absl_random_random absl_statusor absl_str_format absl_symbolize
             absl_synchronization absl_time)
joist_import(joist_protobuf MODULES protobuf)
joist_import(joist_grpc MODULES grpc++ protobuf LIBRARIES grpc++_reflection)
joist_import(joist_zstd MODULES libzstd)
joist_import(joist_rocksdb MODULES rocksdb LIBRARIES bz2 lz4 snappy z zstd)

if(JOIST_BUILD_TESTS)
  find_package(Catch2 REQUIRED)
  add_library(joist_catch2 STATIC ${CMAKE_CURRENT_LIST_DIR}/catch2/main.cc)
  target_include_directories(joist_catch2 PUBLIC ${CMAKE_CURRENT_LIST_DIR}/catch2)
  target_link_libraries(joist_catch2 PUBLIC Catch2::Catch2)
  target_compile_options(joist_catch2 PRIVATE -O0)

  add_library(joist_grpc_handover STATIC EXCLUDE_FROM_ALL
              ${CMAKE_CURRENT_LIST_DIR}/catch2/grpc_handover.cc)
  if(CMAKE_CXX_FLAGS_DEBUG MATCHES "-fsanitize=thread")
    target_link_libraries(joist_catch2 INTERFACE joist_grpc_handover)
    foreach(name IN ITEMS grpc_byte_buffer_reader_init grpc_call_start_batch recvmsg sendmsg)
      target_link_options(joist_catch2 INTERFACE -Wl,--wrap=${name})
    endforeach()
  endif()
endif()
