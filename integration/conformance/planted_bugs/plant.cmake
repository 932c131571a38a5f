# Copies the file INPUT to OUTPUT, with the text FROM replaced by TO. FROM must occur exactly once.
file(READ ${INPUT} text)
string(FIND "${text}" "${FROM}" first)
string(FIND "${text}" "${FROM}" last REVERSE)
if(first EQUAL -1 OR NOT first EQUAL last)
  message(FATAL_ERROR "A planted bug needs '${FROM}' exactly once in ${INPUT}. "
                      "Adapt it in ${CMAKE_CURRENT_LIST_DIR}/CMakeLists.txt.")
endif()
string(REPLACE "${FROM}" "${TO}" text "${text}")
file(WRITE ${OUTPUT} "${text}")
