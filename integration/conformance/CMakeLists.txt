# The program behind `joist conform`. It is not optimized: it takes longer to compile than to run.
file(GLOB sources CONFIGURE_DEPENDS cases/*.cc kit/*.cc steps/*.cc)
add_executable(joist_conform ${sources})
set_target_properties(joist_conform PROPERTIES OUTPUT_NAME joist-conform)
target_include_directories(joist_conform PRIVATE .)
target_link_libraries(joist_conform PRIVATE joist::sdk joist_model_grpc joist_base)
target_compile_options(joist_conform PRIVATE -O0)
target_precompile_headers(joist_conform PRIVATE <filesystem> <fstream> <map> <thread>
  <joist/model/format.h> <joist/pipeline.h> <joist/state.h> <joist/transforms/create.h>
  <joist/transforms/window_into.h>)

if(JOIST_BUILD_TESTS)
  add_subdirectory(planted_bugs)
endif()
