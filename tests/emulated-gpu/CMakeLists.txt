# The CUDA module's own sources, compiled for the CPU over stand-ins of CUDA and cuBLAS. With this
# folder on LD_LIBRARY_PATH, Linnet takes it for a GPU. It checks logic, and nothing about hardware.
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context)
find_package(CUDAToolkit REQUIRED)
pkg_check_modules(OpenBlas REQUIRED IMPORTED_TARGET openblas)

set(module ${PROJECT_SOURCE_DIR}/src/linnet/matrix/cuda)
file(GLOB kernels CONFIGURE_DEPENDS ${module}/*.cu)
# The kernels' loops are for nvcc to unroll, and their packets are read as several types.
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX
  COMPILE_OPTIONS "-O1;-Wno-unknown-pragmas;-fno-strict-aliasing")

add_library(emulated_cuda MODULE ${kernels})
linnet_add_folders(emulated_cuda ${module} .)
target_include_directories(emulated_cuda PRIVATE . include)
target_include_directories(emulated_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(emulated_cuda PRIVATE linnet Boost::context PkgConfig::OpenBlas ${CMAKE_DL_LIBS})
target_link_options(emulated_cuda PRIVATE LINKER:--no-undefined,-Bsymbolic)
set_target_properties(emulated_cuda PROPERTIES OUTPUT_NAME linnet_cuda
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
# It also stands in for the driver, which Linnet looks for first, and for NVML.
add_custom_command(TARGET emulated_cuda POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink liblinnet_cuda.so libcuda.so.1
  COMMAND ${CMAKE_COMMAND} -E create_symlink liblinnet_cuda.so libnvidia-ml.so.1)
