add_executable(components-page components-page.cc)
set_target_properties(components-page PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(components-page PRIVATE linnet)
