# The runtime library, through its public interface alone. A cross-build has no Catch2 library, so
# this is a plain program.
add_executable(runtime-tests runtime-test.cc)
set_target_properties(runtime-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(runtime-tests PRIVATE ..)
target_link_libraries(runtime-tests PRIVATE Linnet::runtime)
add_test(NAME runtime COMMAND runtime-tests ${PROJECT_SOURCE_DIR}/tests)
