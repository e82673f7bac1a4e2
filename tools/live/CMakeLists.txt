add_executable(measure-live measure-live.cc)
set_target_properties(measure-live PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(measure-live PRIVATE linnet)
