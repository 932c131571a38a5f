# The C++ side of the tests in integration/python/cross_language.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(cross_language_cases ${sources})
target_link_libraries(cross_language_cases PRIVATE joist::joist)
target_compile_options(cross_language_cases PRIVATE -O0)
