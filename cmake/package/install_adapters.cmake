# Runs during an installation. Copies the jars that the links in the folder `adapters` point to.

foreach(engine IN ITEMS flink spark)
  set(link "${adapters}/joist-${engine}.jar")
  if(EXISTS "${link}")
    file(REAL_PATH "${link}" jar)
    file(INSTALL "${jar}" DESTINATION "${CMAKE_INSTALL_PREFIX}/lib/joist")
  else()
    message(WARNING "--engine ${engine} is left out. To include it, run scripts/setup.d/${engine}.")
  endif()
endforeach()
