find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(Highway REQUIRED IMPORTED_TARGET libhwy>=1.0.3)
pkg_check_modules(OpenBlas REQUIRED IMPORTED_TARGET openblas)
pkg_check_modules(Audio REQUIRED IMPORTED_TARGET sndfile soxr kissfft-float)
find_package(Boost 1.74 CONFIG REQUIRED)
message(STATUS "Linnet: CPU:       Highway ${Highway_VERSION}, OpenBLAS ${OpenBlas_VERSION}")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/matrix/cuda/")
# The slowest files go first, so that no core waits for them at the end.
file(GLOB simd_sources matrix/cpu/*.cc)
list(PREPEND sources ${simd_sources})
list(REMOVE_DUPLICATES sources)

add_library(linnet SHARED ${sources})
target_include_directories(linnet PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(linnet
  PUBLIC fmt::fmt
  PRIVATE Boost::headers PkgConfig::Highway PkgConfig::OpenBlas PkgConfig::Audio Threads::Threads
          ${CMAKE_DL_LIBS})
# Calls inside the library are direct, and need no look-up when a program starts.
target_compile_options(linnet PRIVATE -fno-semantic-interposition -fvisibility-inlines-hidden)
target_link_options(linnet PRIVATE LINKER:-Bsymbolic-functions,--as-needed)
set_source_files_properties(base/log.cc PROPERTIES
  COMPILE_DEFINITIONS LINNET_VERSION="${PROJECT_VERSION}")
set_source_files_properties(${simd_sources} PROPERTIES COMPILE_OPTIONS "-fno-math-errno;-ftree-vectorize")
# This is how dlopen finds the CUDA module.
set_target_properties(linnet PROPERTIES BUILD_RPATH $ORIGIN)
install(TARGETS linnet LIBRARY DESTINATION lib)

if(LINNET_CUDA)
  add_subdirectory(matrix/cuda)
endif()
