find_package(CUDAToolkit 12.3 REQUIRED)
if(LINNET_CUDA_ARCH)
  set(CMAKE_CUDA_ARCHITECTURES ${LINNET_CUDA_ARCH})
else()
  # Never the card of this machine, which may be hidden, too old for the toolkit, or not the one
  # that will run it. These are Turing, Ampere with Ada, and Hopper, whose PTX serves later cards.
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND CMAKE_CUDA_ARCHITECTURES 100-real 120-real)  # Blackwell.
  endif()
endif()
enable_language(CUDA)
# CMake learnt this flag in 3.25.2, just after Debian 12's version.
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
list(JOIN CMAKE_CUDA_ARCHITECTURES ", " architectures)
message(STATUS "Linnet: CUDA:      ${CUDAToolkit_VERSION}, for ${architectures}")

file(GLOB kernels CONFIGURE_DEPENDS *.cu)
# The time loop is near the limit of registers, where a small edit can spill them.
set_source_files_properties(loop-fp32.cu loop-bf16.cu loop-fp16.cu PROPERTIES
  COMPILE_OPTIONS -Xptxas=-warn-spills)

function(add_cuda_module name)
  add_library(${name} MODULE ${kernels})
  linnet_add_folders(${name} .)
  set_target_properties(${name} PROPERTIES CUDA_STANDARD 20 CUDA_STANDARD_REQUIRED ON ${ARGN})
  # The shared kernels call constexpr functions such as std::min.
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
  target_link_libraries(${name} PRIVATE linnet Boost::headers CUDA::cublasLt CUDA::cudart_static
                        ${CMAKE_DL_LIBS})
  target_link_options(${name} PRIVATE LINKER:--no-undefined)
endfunction()

add_cuda_module(linnet_cuda)
install(TARGETS linnet_cuda LIBRARY DESTINATION lib)

# Without a GPU, the tests can only check that the module compiles. One architecture serves for
# that, and Hopper has the most code. That module never lies where it could be loaded or installed.
add_custom_target(cuda-for-tests)
if(LINNET_CUDA_ARCH)
  add_dependencies(cuda-for-tests linnet_cuda)
elseif(LINNET_TESTS)
  add_cuda_module(linnet_cuda_hopper CUDA_ARCHITECTURES 90-real EXCLUDE_FROM_ALL ON
                  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(cuda-for-tests linnet_cuda_hopper)
endif()
