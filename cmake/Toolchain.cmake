# Compiler and linker settings for Joist's own targets.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

if(JOIST_WERROR)
  add_compile_options(-Wall -Wextra -Werror)
  # Leaving a member out of a designated initializer is how option structs are meant to be used.
  add_compile_options(-Wno-missing-field-initializers)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # GCC 12 reports these falsely inside std::string and std::optional.
    add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
  endif()
endif()

find_program(JOIST_CCACHE ccache)
if(JOIST_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With a base directory, every checkout on the machine shares one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
      CCACHE_DEPEND=1 CCACHE_INODECACHE=1
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
      ${JOIST_CCACHE})
endif()

find_program(JOIST_MOLD mold)
if(JOIST_MOLD)
  add_link_options(-fuse-ld=mold)
endif()
