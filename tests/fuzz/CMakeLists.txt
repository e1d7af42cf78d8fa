# scripts/fuzz links these with libFuzzer. In any other build, mutate.cpp stands in for it.
add_library(fuzz_driver OBJECT $<IF:$<BOOL:${GPUWHY_LIBFUZZER}>,entry.cpp,mutate.cpp>)
target_link_libraries(fuzz_driver PRIVATE gpuwhy_core)

file(GLOB targets CONFIGURE_DEPENDS targets/*.cpp)
add_custom_target(fuzz_targets)
foreach(source IN LISTS targets)
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_driver gpuwhy_core)
  # Without libFuzzer's instrumentation there is nothing to gain from optimising a target.
  target_compile_options(fuzz_${name} PRIVATE $<$<NOT:$<BOOL:${GPUWHY_LIBFUZZER}>>:-O0>)
  target_link_options(fuzz_${name} PRIVATE $<$<BOOL:${GPUWHY_LIBFUZZER}>:-fsanitize=fuzzer>)
  add_dependencies(fuzz_targets fuzz_${name})
endforeach()
target_compile_definitions(fuzz_snapshots PRIVATE
                           GPUWHY_RECORDINGS="${PROJECT_SOURCE_DIR}/tests/recordings")
add_suite(fuzz tests/fuzz)
