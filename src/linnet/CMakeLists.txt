find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(Highway REQUIRED IMPORTED_TARGET libhwy>=1.0.3)
pkg_check_modules(OpenBlas REQUIRED IMPORTED_TARGET openblas)
pkg_check_modules(Audio REQUIRED IMPORTED_TARGET sndfile soxr)
pkg_check_modules(Unicode REQUIRED IMPORTED_TARGET libutf8proc)
find_library(CSV_LIBRARY csv REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED)
message(STATUS "Linnet: CPU:       Highway ${Highway_VERSION}, OpenBLAS ${OpenBlas_VERSION}")

add_library(linnet SHARED)
# The slowest files go first, so that no core waits for them at the end.
set(vectorized -fno-math-errno -ftree-vectorize)
linnet_add_folders(linnet matrix/cpu SEPARATELY OPTIONS ${vectorized} ${simd_options})
linnet_add_folders(linnet audio audio/files audio/full feat OPTIONS ${vectorized})
linnet_add_folders(linnet base OPTIONS "-DLINNET_VERSION=\"${PROJECT_VERSION}\"")
linnet_add_folders(linnet
  base/full base/threads matrix matrix/ops matrix/full matrix/cpu/full io io/full io/tables rnn
  nnet nnet/run nnet/file nnet/full model model/full hmm hmm/full decode decode/full score data
  train train/kaldi report api app app/train app/transcribe app/score app/bench app/kaldi)
target_include_directories(linnet PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>
                                         $<INSTALL_INTERFACE:include>)
target_compile_features(linnet PUBLIC cxx_std_20)
target_link_libraries(linnet
  PUBLIC fmt::fmt
  PRIVATE Boost::headers PkgConfig::Highway PkgConfig::OpenBlas PkgConfig::Audio Threads::Threads
          PkgConfig::Unicode ${CSV_LIBRARY} nlohmann_json::nlohmann_json ZLIB::ZLIB ${CMAKE_DL_LIBS})
# Calls inside the library are direct, and need no look-up when a program starts.
target_compile_options(linnet PRIVATE -fno-semantic-interposition -fvisibility-inlines-hidden)
target_link_options(linnet PRIVATE LINKER:-Bsymbolic-functions,--as-needed)
# This is how dlopen finds the modules.
set_target_properties(linnet PROPERTIES BUILD_RPATH $ORIGIN)

# The programs that Kaldi has need none of this, so they build and start without it.
add_library(linnet_tensor SHARED)
linnet_add_folders(linnet_tensor tensor interop interop/hub)
target_link_libraries(linnet_tensor PUBLIC linnet PRIVATE nlohmann_json::nlohmann_json)
add_library(Linnet::linnet ALIAS linnet_tensor)
add_subdirectory(audio/ffmpeg)
add_subdirectory(interop/onnx)
add_subdirectory(serve)
add_subdirectory(train/mpi)
add_subdirectory(train/pieces)

set_target_properties(linnet PROPERTIES EXPORT_NAME engine)
set_target_properties(linnet_tensor PROPERTIES EXPORT_NAME linnet)
install(TARGETS linnet linnet_tensor EXPORT LinnetTargets LIBRARY DESTINATION lib)
install(EXPORT LinnetTargets NAMESPACE Linnet:: DESTINATION lib/cmake/Linnet)

# What these declare is public, and stays.
foreach(header linnet.h base/error.h base/threads.h
    interop/safetensors.h io/pipes.h
    matrix/cu-matrix.h matrix/data-type.h matrix/device.h matrix/dtype.h matrix/matrix-buffer.h
    matrix/precision.h matrix/view.h tensor/functions.h tensor/initializer.h tensor/network.h
    tensor/optim.h tensor/recurrent.h tensor/tensor.h)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${header} DESTINATION include/linnet/${folder})
endforeach()

if(LINNET_CUDA)
  add_subdirectory(matrix/cuda)
endif()
