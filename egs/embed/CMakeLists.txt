cmake_minimum_required(VERSION 3.25)
project(Embed LANGUAGES CXX)

find_package(Linnet REQUIRED)
add_executable(transcribe transcribe.cc)
target_link_libraries(transcribe PRIVATE Linnet::linnet)
