# Two builds of one program, for the tests that kill and update jobs.
add_library(durable_jobs_main OBJECT jobs.cc traced_calls.cc)
target_link_libraries(durable_jobs_main PRIVATE joist::sdk)
target_compile_options(durable_jobs_main PRIVATE -O0)

foreach(revision IN ITEMS 1 2)
  add_executable(durable_jobs_${revision} revision.cc)
  target_compile_definitions(durable_jobs_${revision} PRIVATE REVISION=${revision})
  target_link_libraries(durable_jobs_${revision} PRIVATE durable_jobs_main joist::joist)
endforeach()
