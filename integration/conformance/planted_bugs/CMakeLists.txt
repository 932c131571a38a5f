# Servers with one bug each, which the conformance kit must find. Each is `joist`, linked with an
# edited copy of one source file, so the real server has no switch for them.

# Builds build/test/joist_`name`, in which `from` in the `source` of `layer` has become `to`.
function(joist_plant_bug name layer source from to)
  get_target_property(layer_directory ${layer} SOURCE_DIR)
  cmake_path(APPEND layer_directory ${source} OUTPUT_VARIABLE original)
  cmake_path(GET original PARENT_PATH original_directory)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/plant.cmake)
  add_custom_command(OUTPUT ${name}.cc DEPENDS ${original} ${script} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DINPUT=${original} -DOUTPUT=${name}.cc -DFROM=${from} -DTO=${to}
            -P ${script})

  # The copy defines all that the original does, so the linker leaves that in its archive.
  set(target joist_${name})
  add_executable(${target} ${name}.cc $<TARGET_OBJECTS:joist_command>)
  get_target_property(libraries joist_command LINK_LIBRARIES)
  target_link_libraries(${target} PRIVATE ${libraries} joist_base)
  target_include_directories(${target} PRIVATE ${original_directory}
                             $<TARGET_PROPERTY:${layer},INCLUDE_DIRECTORIES>)
  target_compile_options(${target} PRIVATE -O0)
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
endfunction()

joist_plant_bug(drops_late_panes joist_stage src/keyed/pane_builder.cc
  "if (record.new_values > 0 ||"
  "if ((record.new_values > 0 && pane.timing != PaneInfo::Timing::kLate) ||")

joist_plant_bug(fires_timers_early joist_stage src/keyed/agenda.cc
  "std::min(setting.fire_time, scope.expiry)"
  "std::min(setting.fire_time - Duration(2), scope.expiry)")

joist_plant_bug(commits_failed_attempts joist_host src/attempt_run.cc
  "= RunProgram()"
  "= RunProgram().value_or(BundleResult())")
