# Builds under a sanitiser, for tools/test-sanitized and tools/fuzz. They need clang.

if(LINNET_SANITIZER MATCHES "^(address|fuzz)$")
  set(sanitize -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_options(-D_GLIBCXX_ASSERTIONS)
  # libFuzzer follows the readers' branches, with a call at each comparison.
  if(LINNET_SANITIZER STREQUAL "fuzz")
    add_compile_options(-fsanitize=fuzzer-no-link)
  endif()
  # The kernels inline thousands of vector operations. With these checks on each, one file takes
  # over five minutes to compile.
  set(simd_options -fno-sanitize-address-use-after-scope
      -fno-sanitize=fuzzer-no-link,null,alignment,pointer-overflow,object-size)
  # AddressSanitizer aligns its frames to 32 bytes, and then a call that passes an AVX-512 vector
  # on the stack crashes whenever the frame does not happen to start at a multiple of 64.
  list(APPEND simd_options -mllvm=-asan-realign-stack=64)
elseif(LINNET_SANITIZER STREQUAL "thread")
  set(sanitize -fsanitize=thread)
else()
  message(FATAL_ERROR "found LINNET_SANITIZER=${LINNET_SANITIZER}, expected address, fuzz or thread")
endif()

# Optimising would take most of the time, and only the kernels need it.
list(APPEND simd_options -O1)
set(CMAKE_CXX_FLAGS_RELEASE "-O0 -gline-tables-only -fno-omit-frame-pointer")
add_compile_options(${sanitize})
add_link_options(${sanitize})
