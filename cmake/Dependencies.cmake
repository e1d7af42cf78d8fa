# Takes the installed copy of each library where there is one, and else downloads a pinned release,
# so that a user without root can build. All but GoogleTest are used as headers only.
include(FetchContent)

add_library(gpuwhy_dependencies INTERFACE)
target_compile_definitions(gpuwhy_dependencies INTERFACE FMT_HEADER_ONLY)

function(gpuwhy_download name repository commit)
  message(STATUS "${name}: not installed, downloading ${repository}")
  FetchContent_Declare(${name} GIT_REPOSITORY https://github.com/${repository}.git GIT_TAG ${commit}
                       GIT_SUBMODULES "" ${ARGN})
  FetchContent_MakeAvailable(${name})
endfunction()

function(gpuwhy_headers name header repository commit)
  find_path(GPUWHY_${name}_INCLUDE ${header})
  set(folder "${GPUWHY_${name}_INCLUDE}")
  if(folder)
    message(STATUS "${name}: using ${folder}")
  else()
    # Naming a folder without a CMakeLists.txt keeps the library's own build out of ours.
    gpuwhy_download(${name} ${repository} ${commit} SOURCE_SUBDIR headers-only)
    FetchContent_GetProperties(${name} SOURCE_DIR source)
    set(folder "${source}/include")
  endif()
  target_include_directories(gpuwhy_dependencies SYSTEM INTERFACE "${folder}")
endfunction()

gpuwhy_headers(cli11 CLI/CLI.hpp CLIUtils/CLI11 6c7b07a878ad834957b98d0f9ce1dbe0cb204fc9) # v2.4.2
gpuwhy_headers(fmt fmt/format.h fmtlib/fmt e69e5f977d458f2650bb346dadf2ad30c5320281) # 10.2.1
gpuwhy_headers(json nlohmann/json.hpp nlohmann/json 9cca280a4d0ccf0c08f47a99aa71d1b0e52f8d03) # v3.11.3
gpuwhy_headers(toml toml++/toml.h marzer/tomlplusplus 30172438cee64926dc41fdd9c11fb3ba5b2ba9de) # v3.4.0
gpuwhy_headers(expected tl/expected.hpp TartanLlama/expected 292eff8bd8ee230a7df1d6a1c00c4ea0eb2f0362) # v1.1.0

if(BUILD_TESTING)
  find_package(GTest 1.11 CONFIG QUIET)
  if(NOT GTest_FOUND)
    set(INSTALL_GTEST OFF CACHE BOOL "" FORCE)
    gpuwhy_download(googletest google/googletest f8d7d77c06936315286eb55f8de22cd23c188571) # v1.14.0
  endif()
endif()
