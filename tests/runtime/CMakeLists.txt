# The runtime library, through its public interface alone. A cross-build has no Catch2 library, so
# this is a plain program.
add_executable(runtime-tests runtime-test.cc)
set_target_properties(runtime-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(runtime-tests PRIVATE ..)
target_link_libraries(runtime-tests PRIVATE Linnet::runtime)
add_test(NAME runtime COMMAND runtime-tests ${PROJECT_SOURCE_DIR}/tests)

# This one includes internal headers, so it takes the library's own definitions.
add_executable(stand-ins-tests stand-ins-test.cc)
set_target_properties(stand-ins-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(stand-ins-tests SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/src/linnet/runtime/include)
target_compile_definitions(stand-ins-tests PRIVATE $<TARGET_PROPERTY:runtime_objects,COMPILE_DEFINITIONS>)
target_link_libraries(stand-ins-tests PRIVATE Linnet::runtime)
add_dependencies(runtime-tests stand-ins-tests)
add_test(NAME runtime-stand-ins COMMAND stand-ins-tests)
