find_package(Catch2 2.13 QUIET)
if(NOT Catch2_FOUND)
  find_package(Catch2 3 REQUIRED)
endif()
find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(linnet-tests ${sources})
set_target_properties(linnet-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(linnet-tests PRIVATE .)
target_compile_definitions(linnet-tests PRIVATE
  LINNET_EXAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/support/examples.txt")
# The tests' own code runs for moments and compiles for minutes.
target_compile_options(linnet-tests PRIVATE -O0)
target_link_libraries(linnet-tests PRIVATE Linnet::linnet Catch2::Catch2WithMain nlohmann_json::nlohmann_json)
add_custom_target(tests DEPENDS linnet-tests programs)
if(TARGET linnet_mpi)
  add_dependencies(tests linnet_mpi)
  target_compile_definitions(linnet-tests PRIVATE LINNET_HAS_MPI)
endif()

# One CTest entry for each tag, which is the folder's name unless the tests may have to be skipped.
foreach(tag base matrix io feat rnn nnet hmm decode train tensor interop app gpu mpi torch)
  add_test(NAME ${tag} COMMAND linnet-tests "[${tag}]")
  set_tests_properties(${tag} PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED:" TIMEOUT 600)
endforeach()
