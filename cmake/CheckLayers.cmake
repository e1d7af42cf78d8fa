# Fails the build where a folder of src/ includes one that it may not. Run with -DSOURCES=<src>.
cmake_minimum_required(VERSION 3.18)

set(layers system formats model catalogue inventory startup rules repair report cli)
# Only these touch the outside. The others may take plain types from `system`, and nothing else.
set(impure system inventory cli)
set(plain_headers system/result.hpp system/variables.hpp system/file_kind.hpp system/embedded.hpp
                  system/limits.hpp)
set(input_output "^(fstream|iostream|filesystem|cstdio|unistd\\.h|fcntl\\.h|dirent\\.h|dlfcn\\.h|sys/.*)$")

file(GLOB_RECURSE files RELATIVE "${SOURCES}" "${SOURCES}/*.cpp" "${SOURCES}/*.hpp")
foreach(file IN LISTS files)
  string(REGEX MATCH "^[^/]+" layer "${file}")
  list(FIND layers "${layer}" rank)
  file(STRINGS "${SOURCES}/${file}" includes REGEX "^#include")
  foreach(line IN LISTS includes)
    string(REGEX REPLACE "^#include *[\"<]([^\">]+).*" "\\1" header "${line}")
    string(REGEX MATCH "^[^/]+" other "${header}")
    list(FIND layers "${other}" other_rank)
    if(other_rank GREATER rank OR header MATCHES "\\.\\.")
      message(SEND_ERROR "${file} includes ${header}, which comes after it. See ARCHITECTURE.md.")
    elseif(NOT layer IN_LIST impure AND NOT header IN_LIST plain_headers
           AND (other IN_LIST impure OR header MATCHES "${input_output}"))
      message(SEND_ERROR "${file} includes ${header}, but ${layer} does no I/O. See ARCHITECTURE.md.")
    endif()
  endforeach()
endforeach()
