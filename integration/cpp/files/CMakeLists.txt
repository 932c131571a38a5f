add_executable(convert_files convert_files.cc)
target_link_libraries(convert_files PRIVATE joist::joist)
target_compile_options(convert_files PRIVATE -O0)
