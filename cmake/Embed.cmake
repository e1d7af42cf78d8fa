# gpuwhy_embed(<variable> <function> <file> ...) writes a source file that defines each function of
# src/system/embedded.hpp, and names it in <variable>. The assembler reads the files.
function(gpuwhy_embed variable)
  set(text "#include \"system/embedded.hpp\"\n")
  set(files "")
  while(ARGN)
    list(POP_FRONT ARGN name path)
    list(APPEND files "${path}")
    string(APPEND text "
asm(R\"(.pushsection .rodata
${name}_start: .incbin \"${path}\"
${name}_end:
.popsection)\");
extern \"C\" __attribute__((visibility(\"hidden\"))) const char ${name}_start[], ${name}_end[];
std::string_view gpuwhy::embedded::${name}() { return {+${name}_start, +${name}_end}; }
")
  endwhile()
  set(source "${PROJECT_BINARY_DIR}/embedded.cpp")
  file(CONFIGURE OUTPUT "${source}" CONTENT "${text}" @ONLY)
  set_source_files_properties("${source}" PROPERTIES OBJECT_DEPENDS "${files}" COMPILE_OPTIONS -fno-lto)
  set(${variable} "${source}" PARENT_SCOPE)
endfunction()
