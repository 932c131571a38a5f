# run.py builds these programs itself, with its own flags. This target tells the linters and
# editors how to parse them.
file(GLOB sources CONFIGURE_DEPENDS *.cc floor/*.cc)
add_library(joist_bench_sources OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(joist_bench_sources PRIVATE Boost::headers)

# The pipelines that batch.py measures, and that the Python tests run at a small size.
file(GLOB sources CONFIGURE_DEPENDS batch/*.cc)
add_executable(batch_workloads ${sources})
target_link_libraries(batch_workloads PRIVATE joist::joist)

# Likewise for streaming.py.
add_executable(streaming_workloads streaming/main.cc)
target_link_libraries(streaming_workloads PRIVATE joist::joist)

# Likewise for durability.py.
add_executable(durable_workloads durable/main.cc)
target_link_libraries(durable_workloads PRIVATE joist::joist)

# Likewise for overhead.py.
add_executable(overhead_workloads overhead/main.cc)
target_link_libraries(overhead_workloads PRIVATE joist::joist)

add_subdirectory(nexmark)
