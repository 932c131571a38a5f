# Optimized as users' programs are, since that is where a report could go wrong.
add_executable(failing_jobs failing_jobs.cc)
target_link_libraries(failing_jobs PRIVATE joist::joist)
