// Where the cache keeps what a `setup` has proven, for one recipe, target and machine.
#pragma once

#include "cli/options.hpp"
#include "recipe/proven.hpp"
#include "repair/forecast.hpp"

namespace gpuwhy::cli {

class ProvenFile {
 public:
  ProvenFile(const recipe::Recipe& recipe, const repair::Target& target, const Options& options,
             const Variables& variables);

  [[nodiscard]] std::optional<recipe::Proven> read(const recipe::Recipe& recipe) const;
  // A cache that cannot be written only costs time.
  void write(const recipe::Proven& proven) const;
  void remove() const;

 private:
  std::string path_;
};

}  // namespace gpuwhy::cli
