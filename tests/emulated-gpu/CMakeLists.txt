# Two modules over stand-ins of CUDA and cuBLAS. With a module's folder on LD_LIBRARY_PATH, Linnet
# takes it for a GPU. They check logic, and nothing about hardware.
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context)
find_package(CUDAToolkit REQUIRED)
pkg_check_modules(OpenBlas REQUIRED IMPORTED_TARGET openblas)

add_library(cuda_stand_ins OBJECT)
linnet_add_folders(cuda_stand_ins .)
set_target_properties(cuda_stand_ins PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(cuda_stand_ins PUBLIC . include)
target_include_directories(cuda_stand_ins SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(cuda_stand_ins PUBLIC Boost::context PkgConfig::OpenBlas ${CMAKE_DL_LIBS} PRIVATE linnet)

function(add_emulated_module name folder)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE cuda_stand_ins linnet)
  target_link_options(${name} PRIVATE LINKER:--no-undefined,-Bsymbolic)
  set_target_properties(${name} PROPERTIES OUTPUT_NAME linnet_cuda LIBRARY_OUTPUT_DIRECTORY ${folder})
  # It also stands in for the driver, which Linnet looks for first, and for NVML.
  add_custom_command(TARGET ${name} POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink liblinnet_cuda.so ${folder}/libcuda.so.1
    COMMAND ${CMAKE_COMMAND} -E create_symlink liblinnet_cuda.so ${folder}/libnvidia-ml.so.1)
endfunction()

# The emulated GPU is the CUDA module's own sources, compiled for the CPU.
set(module ${PROJECT_SOURCE_DIR}/src/linnet/matrix/cuda)
file(GLOB kernels CONFIGURE_DEPENDS ${module}/*.cu)
# The kernels' loops are for nvcc to unroll, and their packets are read as several types.
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX
  COMPILE_OPTIONS "-O1;-Wno-unknown-pragmas;-fno-strict-aliasing")
add_emulated_module(emulated_cuda ${CMAKE_CURRENT_BINARY_DIR} ${kernels})
linnet_add_folders(emulated_cuda ${module})

# The null card is the module as nvcc compiled it. It executes nothing, so models of any size take
# seconds. CUDA's own runtime serves only to register the kernels.
if(TARGET cuda-for-tests)
  get_target_property(compiled cuda-for-tests MANUALLY_ADDED_DEPENDENCIES)
  add_emulated_module(null_cuda ${CMAKE_CURRENT_BINARY_DIR}/null $<TARGET_OBJECTS:${compiled}>)
  set_target_properties(null_cuda PROPERTIES EXCLUDE_FROM_ALL ON)
  target_link_libraries(null_cuda PRIVATE CUDA::cudart)
endif()
