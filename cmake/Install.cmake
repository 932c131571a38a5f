# What `cmake --install` puts under the prefix.

include(GNUInstallDirs)

# `joist conform` looks for joist-conform beside itself, and joist-boot is a link to joist.
install(TARGETS joist_command joist_conform RUNTIME COMPONENT runtime)
install(FILES $<TARGET_FILE_DIR:joist_command>/joist-boot TYPE BIN COMPONENT runtime)
