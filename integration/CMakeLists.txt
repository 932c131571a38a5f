if(NOT JOIST_BUILD_TESTS)
  return()
endif()

add_subdirectory(bench)
if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/cpp/CMakeLists.txt)
  add_subdirectory(cpp)
endif()
