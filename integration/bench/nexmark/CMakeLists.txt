# The queries that ../nexmark.py measures, and that the Python tests run at a small size.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(nexmark ${sources})
target_link_libraries(nexmark PRIVATE joist::joist joist_base)
