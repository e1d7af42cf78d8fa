// Changes the requirements in a user's file, and nothing else in it.
#pragma once

#include "formats/packaging/manifest.hpp"

namespace gpuwhy {

struct Changes {
  std::map<size_t, std::string> replaced;  // By index into Manifest::wanted. Empty removes it.
  std::vector<std::string> added;
  std::vector<std::string> options;  // Such as "--extra-index-url ADDRESS".
};

struct EditedFile {
  std::string path;
  std::string bytes;  // In the encoding that it had.
  std::string diff;
};

// What is added stands before `wanted[beside]`. Fails where the files cannot hold the change.
Result<std::vector<EditedFile>> edit_manifest(const Manifest& manifest, const Changes& changes,
                                              size_t beside);

// The same for conda's own lines. The indexes are into Manifest::conda.
Result<std::vector<EditedFile>> edit_conda_lines(const Manifest& manifest, const Changes& changes,
                                                 size_t beside);

}  // namespace gpuwhy
