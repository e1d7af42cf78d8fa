# Takes the installed copy of each library where there is one, and else downloads a pinned release,
# so that a user without root can build. RE2, zlib, yaml-cpp and GoogleTest are linked; the rest are headers.
include(FetchContent)

add_library(gpuwhy_dependencies INTERFACE)

function(gpuwhy_download name repository commit)
  message(STATUS "${name}: not installed, downloading ${repository}")
  FetchContent_Declare(${name} GIT_REPOSITORY https://github.com/${repository}.git GIT_TAG ${commit}
                       GIT_SUBMODULES "" ${ARGN})
  FetchContent_MakeAvailable(${name})
endfunction()

function(gpuwhy_headers name header repository commit)
  find_path(GPUWHY_${name}_INCLUDE ${header} PATH_SUFFIXES ${name})
  set(folder "${GPUWHY_${name}_INCLUDE}")
  if(folder)
    message(STATUS "${name}: using ${folder}")
  else()
    # Naming a folder without a CMakeLists.txt keeps the library's own build out of ours.
    gpuwhy_download(${name} ${repository} ${commit} SOURCE_SUBDIR headers-only)
    FetchContent_GetProperties(${name} SOURCE_DIR source)
    set(folder "${source}/include")
    if(EXISTS "${source}/source/${header}")
      set(folder "${source}/source")
    endif()
  endif()
  target_include_directories(gpuwhy_dependencies SYSTEM INTERFACE "${folder}")
endfunction()

gpuwhy_headers(cli11 CLI/CLI.hpp CLIUtils/CLI11 6c7b07a878ad834957b98d0f9ce1dbe0cb204fc9) # v2.4.2
gpuwhy_headers(fmt fmt/format.h fmtlib/fmt e69e5f977d458f2650bb346dadf2ad30c5320281) # 10.2.1
gpuwhy_headers(json nlohmann/json.hpp nlohmann/json 9cca280a4d0ccf0c08f47a99aa71d1b0e52f8d03) # v3.11.3
gpuwhy_headers(toml toml++/toml.h marzer/tomlplusplus 30172438cee64926dc41fdd9c11fb3ba5b2ba9de) # v3.4.0
gpuwhy_headers(expected tl/expected.hpp TartanLlama/expected 292eff8bd8ee230a7df1d6a1c00c4ea0eb2f0362) # v1.1.0
gpuwhy_headers(utf8cpp utf8.h nemtrif/utfcpp 79835a5fa57271f07a90ed36123e30ae9741178e) # v3.2.3

# An archive, since gpuwhy is linked statically. One that needs further libraries, as RE2 needs
# Abseil from mid-2023 on, fails the trial and is passed over.
include(CheckCXXSourceCompiles)
find_package(Threads REQUIRED)
function(gpuwhy_archive name header trial repository commit)
  string(MAKE_C_IDENTIFIER ${name} key)
  find_path(GPUWHY_${name}_INCLUDE ${header})
  find_library(GPUWHY_${name}_ARCHIVE lib${name}.a)
  set(folder "${GPUWHY_${name}_INCLUDE}")
  set(library "${GPUWHY_${name}_ARCHIVE}")
  if(folder AND library)
    set(CMAKE_REQUIRED_INCLUDES "${folder}")
    set(CMAKE_REQUIRED_LIBRARIES "${library}" Threads::Threads)
    check_cxx_source_compiles("#include <${header}>\nint main() { ${trial}; }" GPUWHY_${key}_LINKS)
  endif()
  if(NOT GPUWHY_${key}_LINKS)
    gpuwhy_download(${name} ${repository} ${commit} SOURCE_SUBDIR sources-only)
    FetchContent_GetProperties(${name} SOURCE_DIR folder)
    list(TRANSFORM ARGN PREPEND "${folder}/")
    file(GLOB sources ${ARGN})
    if(EXISTS "${folder}/include/${header}")
      string(APPEND folder /include)
    endif()
    set(library gpuwhy_${name})
    add_library(${library} STATIC ${sources})
    target_include_directories(${library} PRIVATE "${folder}")
    # yaml-cpp 0.8.0 leaves this to other headers, which from GCC 15 on do not bring it.
    target_compile_options(${library} PRIVATE -include stdint.h)
  endif()
  target_include_directories(gpuwhy_dependencies SYSTEM INTERFACE "${folder}")
  target_link_libraries(gpuwhy_dependencies INTERFACE ${library} Threads::Threads)
endfunction()

gpuwhy_archive(re2 re2/re2.h "return RE2(\"a\").ok()" google/re2
  5723bb8950318135ed9cf4fc76bed988a087f536 re2/*.cc util/rune.cc util/strutil.cc) # 2022-06-01
gpuwhy_archive(z zlib.h "return inflateEnd(nullptr)" madler/zlib
  51b7f2abdade71cd9bb0e7a373ef2610ec6f9daf inf*.c adler32.c crc32.c zutil.c) # v1.3.1
gpuwhy_archive(yaml-cpp yaml-cpp/yaml.h "return YAML::Load(\"a\").IsMap()" jbeder/yaml-cpp
  f7320141120f720aecc4c32be25586e7da9eb978 src/*.cpp) # 0.8.0

if(BUILD_TESTING)
  find_package(GTest 1.11 CONFIG QUIET)
  if(NOT GTest_FOUND)
    set(INSTALL_GTEST OFF CACHE BOOL "" FORCE)
    gpuwhy_download(googletest google/googletest f8d7d77c06936315286eb55f8de22cd23c188571) # v1.14.0
  endif()
endif()
