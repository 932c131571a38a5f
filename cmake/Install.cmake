# What `cmake --install` puts under the prefix, as the components `runtime` and `development`.
# The layout is fixed, since the programs find one another and the adapters by it.

set(package_files ${CMAKE_CURRENT_LIST_DIR}/package)

# `joist conform` looks for joist-conform beside itself, and joist-boot is a link to joist.
install(TARGETS joist_command joist_conform joist_worker DESTINATION bin COMPONENT runtime)
install(FILES $<TARGET_FILE_DIR:joist_command>/joist-boot DESTINATION bin COMPONENT runtime)

# The engines' adapters, if scripts/setup.d has built them. In the build directory they are links.
install(CODE "set(adapters \"${PROJECT_BINARY_DIR}/lib/joist\")" COMPONENT runtime)
install(SCRIPT ${package_files}/install_adapters.cmake COMPONENT runtime)

install(FILES ${package_files}/joist.service DESTINATION lib/systemd/system COMPONENT runtime)
install(FILES ${package_files}/sysusers.conf DESTINATION lib/sysusers.d RENAME joist.conf
        COMPONENT runtime)
install(FILES LICENSE README.md DESTINATION share/doc/joist COMPONENT runtime)
install(DIRECTORY docs DESTINATION share/doc/joist COMPONENT runtime)

install(CODE "set(source \"${PROJECT_SOURCE_DIR}\")" COMPONENT development)
install(SCRIPT ${package_files}/install_headers.cmake COMPONENT development)
install(FILES $<TARGET_OBJECTS:joist_embedded> DESTINATION lib/joist RENAME embedded_server.o
        COMPONENT development)

# Adds `target` and the targets that it links to the caller's `linked`, each before what it uses.
function(joist_collect_linked target)
  if(NOT TARGET ${target} OR target IN_LIST linked)
    return()
  endif()
  get_target_property(uses ${target} INTERFACE_LINK_LIBRARIES)
  list(TRANSFORM uses REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1")
  foreach(used IN LISTS uses)
    joist_collect_linked(${used})
  endforeach()
  set(linked ${target} ${linked} PARENT_SCOPE)
endfunction()

# Installs the archives that joist::`name` needs, beyond those of the target after WITHOUT. For
# JoistConfig.cmake, sets `name`_archives to their files and `name`_libraries to the third parties'.
function(joist_install_archives name)
  cmake_parse_arguments(ARG "" "WITHOUT" "" ${ARGN})
  set(linked)
  if(ARG_WITHOUT)
    joist_collect_linked(${ARG_WITHOUT})
  endif()
  set(left_out ${linked})
  joist_collect_linked(joist_${name})
  list(REMOVE_ITEM linked ${left_out})

  set(archives)
  set(libraries)
  foreach(target IN LISTS linked)
    get_target_property(type ${target} TYPE)
    get_target_property(files ${target} JOIST_LIBRARY_FILES)
    if(type STREQUAL "STATIC_LIBRARY")
      install(TARGETS ${target} DESTINATION lib/joist COMPONENT development)
      list(APPEND archives lib${target}.a)
    elseif(files)
      list(TRANSFORM files REPLACE ".*/" "")
      list(APPEND libraries ${files})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES libraries)
  set(${name}_archives ${archives} PARENT_SCOPE)
  set(${name}_libraries ${libraries} PARENT_SCOPE)
endfunction()

joist_install_archives(sdk)
joist_install_archives(joist WITHOUT joist_sdk)
joist_install_archives(kafka WITHOUT joist_sdk)

# Debian 12's packages of those libraries, and of the headers that Joist's own include.
set(development_packages libabsl-dev libboost1.81-dev libbz2-dev libc-ares-dev libfmt-dev
    libgrpc++-dev liblz4-dev libprotobuf-dev libre2-dev librocksdb-dev libsnappy-dev libssl-dev
    libzstd-dev zlib1g-dev)
set(kafka_packages librdkafka-dev libsasl2-dev)
string(JOIN " " all_packages ${development_packages} ${kafka_packages})

# The package is written by hand, not exported, so that it shows only the three public targets and
# holds no path of the machine that built it.
include(CMakePackageConfigHelpers)
set(config ${PROJECT_BINARY_DIR}/package/JoistConfig)
configure_file(${package_files}/JoistConfig.cmake.in ${config}.cmake @ONLY)
write_basic_package_version_file(${config}Version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${config}.cmake ${config}Version.cmake DESTINATION lib/cmake/Joist
        COMPONENT development)
