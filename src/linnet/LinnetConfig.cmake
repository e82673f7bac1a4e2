# A build may have installed the whole library, the runtime, or both.
include(${CMAKE_CURRENT_LIST_DIR}/LinnetRuntimeTargets.cmake OPTIONAL)
if(EXISTS ${CMAKE_CURRENT_LIST_DIR}/LinnetTargets.cmake)
  include(CMakeFindDependencyMacro)
  find_dependency(fmt)
  include(${CMAKE_CURRENT_LIST_DIR}/LinnetTargets.cmake)
endif()
