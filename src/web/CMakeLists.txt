# The WebAssembly module, with its wrapper and the page beside it in web/.
file(READ ${PROJECT_SOURCE_DIR}/src/linnet/api/c-api.h header)
string(REGEX MATCHALL "linnet_[a-z0-9_]+\\(" functions "${header}")
list(TRANSFORM functions REPLACE "(.*)\\(" "_\\1")
list(JOIN functions "," exported)

add_executable(linnet-core $<TARGET_OBJECTS:runtime_objects>)
set_target_properties(linnet-core PROPERTIES SUFFIX .mjs RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/web)
target_link_options(linnet-core PRIVATE -Oz -sMALLOC=emmalloc -msimd128 -fwasm-exceptions --no-entry -sMODULARIZE -sEXPORT_ES6
  -sALLOW_MEMORY_GROWTH -sSTACK_SIZE=1MB -sFILESYSTEM=0 -sDYNAMIC_EXECUTION=0
  -sEXPORTED_FUNCTIONS=_malloc,_free,${exported} -sEXPORTED_RUNTIME_METHODS=UTF8ToString,HEAPU8)
foreach(file linnet.js index.html page.js worker.js spectrogram.js capture.js package.json)
  configure_file(${file} ${PROJECT_BINARY_DIR}/web/${file} COPYONLY)
endforeach()
