joist_add_library(joist_local PUBLIC joist_plan_types joist_worker_interface PRIVATE joist_host)
joist_add_tests(local_test joist_local joist_simulation)
if(TARGET local_test)
  # The naive model of grouping, and the dice that drive it, come from the kernel's tests.
  target_sources(local_test PRIVATE ../stage/test/keyed/grouping_rig.cc ../stage/test/keyed/keyed_rig.cc)
  target_include_directories(local_test PRIVATE ../stage/src ../stage/test)
endif()
