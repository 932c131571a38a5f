# Runs during an installation. Copies the headers of the SDK in the checkout `source`, and those of
# the lower layers that they include. The others serve Joist's own sources, and some need gRPC.

set(sdk_folders "${source}/sdk-cpp/include" "${source}/sdk-cpp/kafka/include")
set(folders ${sdk_folders} "${source}/sdkharness/include" "${source}/model/include")

set(pending)
foreach(folder IN LISTS sdk_folders)
  file(GLOB_RECURSE headers RELATIVE "${folder}" "${folder}/*.h")
  list(APPEND pending ${headers})
endforeach()

set(installed)
while(pending)
  list(POP_FRONT pending header)
  list(APPEND installed ${header})
  cmake_path(GET header PARENT_PATH parent)
  foreach(folder IN LISTS folders)
    if(EXISTS "${folder}/${header}")
      file(INSTALL "${folder}/${header}" DESTINATION "${CMAKE_INSTALL_PREFIX}/include/${parent}")
      file(STRINGS "${folder}/${header}" included REGEX "^#include \"joist/")
      list(TRANSFORM included REPLACE "^#include \"([^\"]+)\".*" "\\1")
      list(APPEND pending ${included})
    endif()
  endforeach()
  list(REMOVE_ITEM pending ${installed})
endwhile()
