joist_add_tests(pipelines_test joist::joist)
add_subdirectory(cross_language)
