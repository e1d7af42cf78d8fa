// Files built into the binary by cmake/Embed.cmake.
#pragma once

#include <string_view>

namespace gpuwhy::embedded {

std::string_view helper_program();
std::string_view audit_library();
std::string_view describe_python_script();
std::string_view start_up_hook();
std::string_view threefry_ptx();

std::string_view bash_completion();
std::string_view zsh_completion();
std::string_view fish_completion();

std::string_view libraries_table();
std::string_view cuda_table();
std::string_view faults_table();
std::string_view gpus_table();
std::string_view frameworks_table();
std::string_view causes_table();
std::string_view catalogue_releases();
std::string_view catalogue_layouts();

std::string_view fact_signs();
std::string_view library_signs();
std::string_view device_signs();
std::string_view compiler_signs();
std::string_view package_signs();
std::string_view innocent_signs();

}  // namespace gpuwhy::embedded
