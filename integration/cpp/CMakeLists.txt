joist_add_tests(pipelines_test joist::joist)
