# Adds the C++ files of some folders to a target, without those of their subfolders.
#
#   linnet_add_folders(TARGET FOLDER... [OPTIONS FLAG...] [SEPARATELY])
#
# Most of a file's compile time goes on headers, so a folder compiles as one unit, and its files
# cannot share a private name. Highway's files include themselves, and must compile SEPARATELY.
#
# CMake's own unity builds take no flags for a folder, and their files lie in the build folder, so
# that the wheel's build would find nothing of the main one in the compiler cache.
function(linnet_add_folders target)
  cmake_parse_arguments(PARSE_ARGV 1 given SEPARATELY "" OPTIONS)
  foreach(folder ${given_UNPARSED_ARGUMENTS})
    cmake_path(ABSOLUTE_PATH folder NORMALIZE)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
    set(options ${given_OPTIONS})
    if(NOT given_SEPARATELY)
      set(included ${sources})
      list(POP_BACK included sources)
      list(TRANSFORM included PREPEND -include)
      list(APPEND options ${included} $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
    endif()
    target_sources(${target} PRIVATE ${sources})
    set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "${options}")
  endforeach()
endfunction()
