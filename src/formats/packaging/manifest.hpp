// What a project asks to have installed, from any of the files that can say so.
#pragma once

#include <functional>

#include "formats/packaging/conda_spec.hpp"
#include "formats/packaging/requirement.hpp"

namespace gpuwhy {

struct ManifestFile {
  std::string path;
  std::string bytes;
  std::string text;               // Decoded. Offsets refer to this.
  bool had_bare_returns = false;  // They are line feeds in `text`.
};

struct Wanted {
  Requirement requirement;
  bool only_constrains = false;
  bool has_hashes = false;
  // Where it is written, without its marker. It has no file if it was an argument.
  std::optional<size_t> file{};
  size_t begin = 0;
  size_t end = 0;
  std::string where{};        // "requirements.txt:3"
  bool in_array = false;      // Of TOML or YAML, between [ and ].
  bool takes_options = true;  // An option such as --index-url can be added next to it.
};

struct Unread {
  std::string where;
  std::string what;
  std::string why;
  bool may_be_framework = false;
};

// One of conda's own dependencies in an environment.yml.
struct CondaLine {
  std::string name;
  std::string text;
  std::optional<CondaSpec> spec;  // Absent where it cannot be understood.
  Wanted place;
};

struct Manifest {
  std::vector<ManifestFile> files;
  std::vector<Wanted> wanted;
  std::vector<std::string> indexes;  // Also those of --find-links.
  std::string only_index;            // Where torch comes from, if not from PyPI.
  bool lacks_pypi = false;
  Specifiers python;
  bool is_locked = false;  // It lists all that is installed, so nothing is resolved.
  std::vector<Unread> unread;
  std::vector<CondaLine> conda;  // Except Python.
  std::string first_channel;
};

class ManifestReader {
 public:
  // Returns a file's bytes.
  using Open = std::function<Result<std::string>(const std::string& path)>;
  explicit ManifestReader(Open open) : open_(std::move(open)) {}

  // The file's name decides its format. Errors name the file and the line.
  Result<void> read_file(const std::string& path, bool only_constrains = false);
  // One line of a requirements file, or one argument. `place` says where `text` starts.
  Result<void> read_line(std::string_view text, Wanted place);

  Manifest& manifest() { return manifest_; }

 private:
  Result<void> read_requirements(size_t file, bool only_constrains);
  // Returns the options that follow it.
  Result<std::string_view> read_option(std::string_view text, const Wanted& place);
  Result<void> count_entry(const Wanted& place);
  Result<void> read_environment(size_t file);
  Result<void> read_toml(size_t file);

  Open open_;
  Manifest manifest_;
  std::vector<std::string> being_read_;
  size_t entries_ = 0;
  bool has_extra_index_ = false;
};

// The location of a byte in one of the manifest's files. Lines count from 1.
Wanted place_in(const Manifest& manifest, size_t file, size_t offset, int64_t line);

}  // namespace gpuwhy
