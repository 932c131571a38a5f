cmake_minimum_required(VERSION 3.25)
project(Joist VERSION 0.1.0 LANGUAGES CXX)

option(JOIST_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(JOIST_BUILD_EXAMPLES "Build the examples, which the tests run" ${PROJECT_IS_TOP_LEVEL})
option(JOIST_WERROR "Compile with -Wall -Wextra -Werror" OFF)
option(JOIST_STATIC "Link everything but the C library statically" ON)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

# From the bottom layer up. docs/architecture.md says which may use which.
foreach(layer IN ITEMS model sdkharness runners/plan runners/stage runners/fnapi runners/host
                       runners/local runners/cluster runners/flink runners/spark jobserver
                       sdk-cpp integration)
  if(PROJECT_IS_TOP_LEVEL)
    add_subdirectory(${layer})
  else()
    add_subdirectory(${layer} EXCLUDE_FROM_ALL)  # Another project builds only what it links.
  endif()
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Install.cmake)
  include(cmake/Packages.cmake)
endif()
