cmake_minimum_required(VERSION 3.18)
project(gpuwhy VERSION 0.1.0 LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

option(BUILD_TESTING "Build the tests" ON)
option(GPUWHY_STATIC "Link statically where the toolchain can" ON)
option(GPUWHY_WERROR "Treat compiler warnings as errors" OFF)
set(GPUWHY_NOTICES "" CACHE FILEPATH "The notices of the linked libraries, to install with the program")

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)

add_library(gpuwhy_options INTERFACE)
target_compile_options(gpuwhy_options INTERFACE -Wall -Wextra -Wshadow -Wconversion
                                                $<$<BOOL:${GPUWHY_WERROR}>:-Werror>)

add_executable(gpuwhy-helper src/system/helper_main.cpp src/system/helper_probe.cpp
                             src/system/helper_start.cpp)
target_include_directories(gpuwhy-helper PRIVATE src)
target_compile_options(gpuwhy-helper PRIVATE -fno-exceptions -fno-sanitize=all)
target_link_options(gpuwhy-helper PRIVATE -s -fno-sanitize=all LINKER:--as-needed)
# Before glibc 2.34, dlopen is in libdl, and libpthread is best there before a library needs it.
target_link_libraries(gpuwhy-helper PRIVATE gpuwhy_options
                      -Wl,--no-as-needed,-l:libdl.so.2,-l:libpthread.so.0,--as-needed)

add_library(gpuwhy-audit MODULE src/system/audit_main.cpp)
target_include_directories(gpuwhy-audit PRIVATE src)
target_compile_options(gpuwhy-audit PRIVATE -O2 -fno-builtin -fno-exceptions -fno-sanitize=all
                       -fno-stack-protector -fvisibility=hidden -U_GLIBCXX_ASSERTIONS)
target_link_options(gpuwhy-audit PRIVATE -s -nostdlib -fno-sanitize=all LINKER:-z,defs)
target_link_libraries(gpuwhy-audit PRIVATE gpuwhy_options)

gpuwhy_embed(embedded_source
  helper_program ${PROJECT_BINARY_DIR}/gpuwhy-helper
  audit_library ${PROJECT_BINARY_DIR}/libgpuwhy-audit.so
  describe_python_script ${PROJECT_SOURCE_DIR}/src/inventory/describe_python.py
  start_up_hook ${PROJECT_SOURCE_DIR}/src/repair/start_up_hook.py
  threefry_ptx ${PROJECT_SOURCE_DIR}/data/threefry.ptx
  bash_completion ${PROJECT_SOURCE_DIR}/share/bash-completion/completions/gpuwhy
  zsh_completion ${PROJECT_SOURCE_DIR}/share/zsh/site-functions/_gpuwhy
  fish_completion ${PROJECT_SOURCE_DIR}/share/fish/vendor_completions.d/gpuwhy.fish
  libraries_table ${PROJECT_SOURCE_DIR}/data/libraries.toml
  cuda_table ${PROJECT_SOURCE_DIR}/data/cuda.toml
  faults_table ${PROJECT_SOURCE_DIR}/data/faults.toml
  gpus_table ${PROJECT_SOURCE_DIR}/data/gpus.toml
  frameworks_table ${PROJECT_SOURCE_DIR}/data/frameworks.toml
  catalogue_releases ${PROJECT_SOURCE_DIR}/data/catalogue/releases.tsv
  catalogue_layouts ${PROJECT_SOURCE_DIR}/data/catalogue/layouts.tsv
  causes_table ${PROJECT_SOURCE_DIR}/data/causes.toml
  fact_signs ${PROJECT_SOURCE_DIR}/data/signs/facts.toml
  library_signs ${PROJECT_SOURCE_DIR}/data/signs/libraries.toml
  device_signs ${PROJECT_SOURCE_DIR}/data/signs/devices.toml
  compiler_signs ${PROJECT_SOURCE_DIR}/data/signs/compilers.toml
  package_signs ${PROJECT_SOURCE_DIR}/data/signs/packages.toml
  innocent_signs ${PROJECT_SOURCE_DIR}/data/signs/innocent.toml)

add_custom_target(gpuwhy_layers
  COMMAND ${CMAKE_COMMAND} -DSOURCES=${PROJECT_SOURCE_DIR}/src
          -P ${PROJECT_SOURCE_DIR}/cmake/CheckLayers.cmake
  COMMENT "Checking the layers")

function(gpuwhy_library name kind)
  add_library(${name} ${kind} ${ARGN})
  target_precompile_headers(${name} PRIVATE <algorithm> <chrono> <functional> <map> <memory>
                            <optional> <string> <vector> <tl/expected.hpp> <fmt/format.h>)
  target_include_directories(${name} PUBLIC src)
  target_compile_definitions(${name} PRIVATE GPUWHY_VERSION="${PROJECT_VERSION}")
  target_compile_options(${name} PRIVATE
                         $<$<CONFIG:Release>:-ffunction-sections -fdata-sections -fvisibility=hidden>)
  target_link_libraries(${name} PUBLIC gpuwhy_options gpuwhy_dependencies)
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "(main|/helper_[a-z]+)\\.cpp$")
# These folders hold much of the code and take little of the time, so a release makes them small.
# They need a target of their own, as a precompiled header fits one level of optimisation.
set(cold_objects "")
if(CMAKE_BUILD_TYPE STREQUAL "Release")
  file(GLOB cold src/cli/*.cpp src/repair/*.cpp src/report/*.cpp src/rules/*.cpp)
  list(FILTER cold EXCLUDE REGEX "main\\.cpp$")
  list(REMOVE_ITEM sources ${cold})
  gpuwhy_library(gpuwhy_cold OBJECT ${cold})
  # At -Os, GCC 12 takes a guarded read of an optional for one of an unset value.
  target_compile_options(gpuwhy_cold PRIVATE -Os $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  set(cold_objects $<TARGET_OBJECTS:gpuwhy_cold>)
endif()
gpuwhy_library(gpuwhy_core STATIC ${sources} ${embedded_source} ${cold_objects})
add_dependencies(gpuwhy_core gpuwhy_layers gpuwhy-helper gpuwhy-audit)

# Of each template the linker keeps the first copy, which is thus a fast one and not a small one.
add_executable(gpuwhy src/cli/main.cpp $<TARGET_OBJECTS:gpuwhy_core>)
target_link_libraries(gpuwhy PRIVATE gpuwhy_core)
target_link_options(gpuwhy PRIVATE $<$<CONFIG:Release>:-s LINKER:--gc-sections>)

# gpuwhy runs under the very LD_LIBRARY_PATH and LD_PRELOAD that it is asked to judge.
if(GPUWHY_STATIC)
  include(CheckCXXSourceRuns)
  set(CMAKE_REQUIRED_LINK_OPTIONS -static-pie)
  check_cxx_source_runs("int main() { try { throw 1; } catch (int) { return 0; } }" GPUWHY_CAN_LINK_STATIC)
  unset(CMAKE_REQUIRED_LINK_OPTIONS)
  if(GPUWHY_CAN_LINK_STATIC)
    target_link_options(gpuwhy PRIVATE -static-pie)
  else()
    target_link_options(gpuwhy PRIVATE -static-libstdc++ -static-libgcc)
  endif()
endif()

add_executable(gpuwhy-summarise EXCLUDE_FROM_ALL scripts/catalogue/summarise.cpp)
target_link_libraries(gpuwhy-summarise PRIVATE gpuwhy_core)

# In a wheel the program is a "script", so that it is itself the command.
if(SKBUILD)
  set(CMAKE_INSTALL_BINDIR ${SKBUILD_SCRIPTS_DIR})
  set(CMAKE_INSTALL_DATADIR ${SKBUILD_DATA_DIR}/share)
endif()
install(TARGETS gpuwhy)
install(DIRECTORY share/ TYPE DATA)
if(GPUWHY_NOTICES)
  install(FILES ${GPUWHY_NOTICES} DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/gpuwhy)
endif()

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
