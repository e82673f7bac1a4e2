cmake_minimum_required(VERSION 3.25)
project(Embed LANGUAGES C CXX)

find_package(Linnet REQUIRED)
add_executable(wake wake.c)
target_link_libraries(wake PRIVATE Linnet::runtime)
add_executable(assistant assistant.c)
target_link_libraries(assistant PRIVATE Linnet::runtime)
add_executable(hybrid hybrid.c)
target_link_libraries(hybrid PRIVATE Linnet::runtime)

# This one reads audio files, which takes the whole library.
if(TARGET Linnet::linnet)
  add_executable(transcribe transcribe.cc)
  target_link_libraries(transcribe PRIVATE Linnet::linnet)
endif()
