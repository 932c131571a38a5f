add_subdirectory(conformance)

# The kit is the last of the programs that are installed.
include(${PROJECT_SOURCE_DIR}/cmake/Install.cmake)

if(NOT JOIST_BUILD_TESTS)
  return()
endif()

add_subdirectory(bench)
add_subdirectory(cpp)
add_subdirectory(cpp/debugging)
add_subdirectory(cpp/durable_jobs)
add_subdirectory(cpp/files)
add_subdirectory(fuzz)
