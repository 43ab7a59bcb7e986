# Fails if a folder includes a header of one that it may not use. The linker already refuses its
# functions; this also catches types and inline code.
set(core_may_use "core")
set(store_may_use "core|store")
set(rpc_may_use "core|rpc")
set(plugins_may_use "core|rpc|plugins")
set(tools_may_use "core|store|rpc|plugins|tools")

function(refuse_includes file pattern allowed)
  file(STRINGS ${file} lines REGEX "^#include ${pattern}")
  list(FILTER lines EXCLUDE REGEX "^#include .(${allowed})")
  if(lines)
    message(SEND_ERROR "${file} may not have ${lines}")
  endif()
endfunction()

cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH root)
foreach(folder core store rpc plugins tools)
  file(GLOB_RECURSE files ${root}/${folder}/*.h ${root}/${folder}/*.cpp)
  foreach(file ${files})
    refuse_includes(${file} "\"" "(${${folder}_may_use})/")
  endforeach()
endforeach()

# core/ reads no clock, draws no random number, does no I/O and never depends on hash order.
file(GLOB_RECURSE files ${root}/core/*.h ${root}/core/*.cpp)
list(FILTER files EXCLUDE REGEX /core/codegen/)
foreach(file ${files})
  refuse_includes(${file}
    "<(chrono|ctime|random|cstdio|iostream|fstream|filesystem|thread|unordered_.*|.*\\.h)>"
    "capnp/|kj/function")
endforeach()
