# Builds with clang's counters of source lines, for tools/coverage.

# Optimising would take most of the time, and only the kernels need it.
set(CMAKE_CXX_FLAGS_RELEASE "-O0")
set(simd_options -O1)
add_compile_options(-fprofile-instr-generate -fcoverage-mapping)
add_link_options(-fprofile-instr-generate)

# For the emulated GPU, which needs only the toolkit's headers.
find_package(CUDAToolkit 12.3 QUIET)
