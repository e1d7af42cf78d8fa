// Stands in for libFuzzer in the quick tests: runs a target on its seeds, and then on a fixed
// series of changes to them. Usage: fuzz_TARGET SEED_FOLDER DICTIONARY RUNS
#include <array>
#include <csignal>
#include <random>
#include <tuple>

#include "system/files.hpp"
#include "target.hpp"
#include "util/escaping.hpp"
#include "util/text.hpp"

namespace gpuwhy {
namespace {

using Texts = std::vector<std::string>;

class Mutator {
 public:
  Mutator(const Texts& seeds, Texts words) : seeds_(seeds), words_(std::move(words)) {}

  std::string next() {
    std::string input = any_of(seeds_);
    for (size_t count = below(4) + 1; count > 0; --count) {
      change(input);
    }
    return input;
  }

 private:
  size_t below(size_t end) { return chance_() % end; }
  const std::string& any_of(const Texts& texts) { return texts[below(texts.size())]; }

  void change(std::string& input) {
    constexpr std::array kExtremes{"2147483647", "-1", "99999999999999999999", "\xFF\xFF\xFF\x7F",
                                   "é"};
    const size_t at = below(input.size() + 1);
    const size_t length = below(16) + 1;
    switch (below(7)) {
      case 0: input.replace(at, 1, 1, static_cast<char>(chance_())); break;
      case 1: input.erase(at, length); break;
      case 2: input.resize(at); break;
      case 3: input.insert(at, any_of(words_)); break;
      case 4: input.insert(at, join(Texts(below(300), input.substr(at, length)), "")); break;
      case 5: input.replace(at, 4, kExtremes.at(below(kExtremes.size()))); break;
      default: input.insert(at, any_of(seeds_));
    }
  }

  const Texts& seeds_;
  Texts words_;
  std::mt19937 chance_{1};
};

std::string_view current_input;

void show_input(int /*signal*/) {
  std::ignore = write(STDOUT_FILENO, current_input.data(), current_input.size());
  _exit(1);
}

void run(const Texts& arguments) {
  Texts seeds;
  for (const std::string& name : system::list_directory(arguments.at(0))) {
    seeds.push_back(system::read_file(join_path(arguments[0], name)).value());
  }
  Texts words;
  for (const std::string& line : lines(system::read_file(arguments.at(1)).value())) {
    words.push_back(unescaped(replaced(line.substr(1, line.size() - 2), "\\x", "%")));
  }
  for (const int number : {SIGABRT, SIGSEGV, SIGFPE, SIGILL, SIGALRM}) {
    std::signal(number, show_input);
  }
  Mutator mutator(seeds, words);
  const size_t runs = seeds.size() + std::stoul(arguments.at(2));
  for (size_t index = 0; index < runs; ++index) {
    const std::string input = index < seeds.size() ? seeds[index] : mutator.next();
    current_input = input;
    alarm(60);
    fuzz(input);
  }
  std::cout << runs << " inputs\n";
}

}  // namespace
}  // namespace gpuwhy

// NOLINTNEXTLINE(bugprone-exception-escape): one that escapes is a fault that the run has found.
int main(int count, char** arguments) { gpuwhy::run({arguments + 1, arguments + count}); }
