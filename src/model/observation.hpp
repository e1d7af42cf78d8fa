// What `trace` and `--pid` saw real processes do, and how that differs from the prediction.
#pragma once

#include "model/outcome.hpp"

namespace gpuwhy {

struct SeenLibrary {
  enum class State {
    loaded,
    not_found,
    unloaded,  // By the program, or because its load failed further on.
    replaced,  // These two are still in the process, but no longer on disk.
    deleted
  };
  State state = State::loaded;
  Lookup lookup{};          // A map of files shows only the name.
  std::string opened_as{};  // Before links were resolved.
  std::string path{};
  Release release{};
  bool inherited = false;  // Through a fork.

  [[nodiscard]] bool is_stale() const { return state >= State::replaced; }
  [[nodiscard]] bool is_mapped() const { return state == State::loaded || is_stale(); }
};

struct SeenProcess {
  int id = 0;
  int parent = 0;
  std::string program;  // As it was given to exec, which may be a script.
  std::string executable;
  // These three are known for Python and for ptxas.
  std::vector<std::string> arguments;
  Variables variables;
  std::string working_directory;
  std::vector<SeenLibrary> libraries;  // In the order of loading, as far as that can be told.
  bool is_running = false;             // So it comes from a map of files, and not from a trace.
  bool has_gpu_open = false;

  [[nodiscard]] bool is_python() const;
  // A ptxas that was given work, and not only asked for its version.
  [[nodiscard]] bool compiles() const;
  // The real paths of NVIDIA's libraries that it has mapped.
  [[nodiscard]] std::vector<std::string> nvidia_files() const;
};

struct Difference {
  enum class Kind { other_file, not_found, found, not_loaded, not_predicted, import };
  Kind kind = Kind::other_file;
  int process = 0;
  std::string name;
  std::string predicted{};
  std::string seen{};
};

struct SeenCompiler {
  std::string path;
  std::optional<Version> version;
  int runs = 0;
};

struct Observation {
  std::vector<SeenProcess> processes;
  std::vector<SeenCompiler> compilers;
  std::vector<Difference> differences;
  std::vector<int> judged;  // The processes that were held against a prediction.
  // How a traced command ended: with a status, or by a signal.
  std::optional<int> status;
  std::optional<int> signal;
  std::string end_in_words;
};

// These give the names used in the JSON report.
std::string_view name_of(SeenLibrary::State state);
std::string_view name_of(Difference::Kind kind);

}  // namespace gpuwhy
