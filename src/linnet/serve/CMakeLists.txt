# Only nnet-serve links this, so that no other program grows.
add_library(linnet_serve STATIC)
linnet_add_folders(linnet_serve .)
# Boost 1.74 forgets <utility>. The kernel does this unit's work, so it is optimised only a little.
linnet_add_folders(linnet_serve network OPTIONS -includeutility -O1)
target_link_libraries(linnet_serve PUBLIC linnet nlohmann_json::nlohmann_json
                                   PRIVATE Boost::headers Threads::Threads ZLIB::ZLIB)

# The page is a part of the program, which so needs no other file.
set(page_files page/index.html page/page.js ${PROJECT_SOURCE_DIR}/src/web/capture.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})
foreach(file ${page_files})
  cmake_path(GET file STEM name)
  file(READ ${file} ${name}_text)
endforeach()
configure_file(page/page-files.cc.in page-files.cc @ONLY)
target_sources(linnet_serve PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page-files.cc)
