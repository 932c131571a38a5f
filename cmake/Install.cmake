# What `cmake --install` puts under the prefix.

include(GNUInstallDirs)

# `joist conform` looks for joist-conform beside itself, and joist-boot is a link to joist.
install(TARGETS joist_command joist_conform joist_worker RUNTIME COMPONENT runtime)
install(FILES $<TARGET_FILE_DIR:joist_command>/joist-boot TYPE BIN COMPONENT runtime)

# The engines' adapters, if scripts/setup.d has built them. In the build directory they are links.
install(CODE "
  file(GLOB jars ${PROJECT_BINARY_DIR}/lib/joist/*.jar)
  foreach(link IN LISTS jars)
    file(REAL_PATH \${link} jar)
    file(INSTALL \${jar} DESTINATION \${CMAKE_INSTALL_PREFIX}/lib/joist)
  endforeach()" COMPONENT runtime)
