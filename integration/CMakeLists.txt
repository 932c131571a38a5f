add_subdirectory(conformance)

if(NOT JOIST_BUILD_TESTS)
  return()
endif()

add_subdirectory(bench)
add_subdirectory(cpp)
add_subdirectory(cpp/debugging)
add_subdirectory(cpp/durable_jobs)
add_subdirectory(cpp/files)
add_subdirectory(fuzz)
