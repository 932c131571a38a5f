# run.py builds these programs itself, with its own flags. This target tells the linters and
# editors how to parse them.
file(GLOB sources CONFIGURE_DEPENDS *.cc floor/*.cc)
add_library(joist_bench_sources OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(joist_bench_sources PRIVATE Boost::headers)
