joist_add_library(joist_fnapi GRPC PUBLIC joist_model PRIVATE joist_model_grpc)

# The script travels inside the library, so that a program which embeds the server has it too.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/boot/python_boot.py)
file(READ src/boot/python_boot.py python_boot)
configure_file(src/boot/python_boot.h.in generated/boot/python_boot.h @ONLY)
target_include_directories(joist_fnapi PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

joist_add_tests(fnapi_test joist_fnapi joist_model_grpc)
