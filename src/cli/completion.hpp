// The shells' scripts in share/ know nothing of gpuwhy's command line. At each Tab they run
// `gpuwhy --complete WORD...`, with the word under the cursor last. The answer's first line is
//
//   words        each further line is a choice, a tab, and a description
//   files        the same, and the names of files fit too
//   command N    the last N words are another command, which the shell knows better
#pragma once

#include <string>
#include <vector>

namespace gpuwhy::cli {

std::string complete(std::vector<std::string> words);
std::string completion_script(const std::string& shell);

}  // namespace gpuwhy::cli
