# Runs the manual's first sed command on a copy of a file.
file(READ ${MANUAL} manual)
string(REGEX MATCH "sed -E -i '([^']*)' FILES" command "${manual}")
file(COPY_FILE ${FROM} ${TO})
execute_process(COMMAND sed -E -i "${CMAKE_MATCH_1}" ${TO} COMMAND_ERROR_IS_FATAL ANY)
