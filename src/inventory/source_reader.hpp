// Scans Python sources, and on other threads those that an installed one is about to import.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <set>
#include <thread>
#include <unordered_map>

#include "model/world.hpp"

namespace gpuwhy::inventory {

class SourceReader {
 public:
  explicit SourceReader(const World& world);
  SourceReader(const SourceReader&) = delete;
  SourceReader& operator=(const SourceReader&) = delete;
  ~SourceReader();

  // A wrong guess costs only time: the answer is always that for this very file.
  python::Code read(const std::string& path);

 private:
  struct Job {
    enum class State { waiting, running, done } state = State::waiting;
    std::string path;  // Empty where the guess has no file, or the code has been taken.
    python::Code code;
  };
  struct Guess {
    std::string stem;
    bool is_sure = false;
  };

  [[nodiscard]] python::Code scan(const std::string& path) const;
  [[nodiscard]] std::vector<Guess> likely_imports(const std::string& path,
                                                  const python::Code& code) const;
  void add(std::vector<Guess> guesses);
  void work();

  Version python_;
  std::set<std::string, std::less<>> direct_;  // The packages that the program imports.
  std::mutex lock_;
  std::condition_variable changed_;
  std::unordered_map<std::string, Job> jobs_;  // By the path without "/__init__.py" or ".py".
  std::deque<std::pair<const std::string, Job>*> queue_;
  std::vector<std::thread> threads_;
  bool has_threads_ = false;
  bool is_ending_ = false;
};

}  // namespace gpuwhy::inventory
