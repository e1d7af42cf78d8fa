// Chooses releases as an installer would: each package in turn gets the newest that leaves a choice
// for the others. Exact pins go first, and the rest in the order in which they were asked for.
#pragma once

#include "formats/packaging/manifest.hpp"
#include "packages/catalogue.hpp"

namespace gpuwhy::catalogue {

// The Python and the machine that the packages are for.
struct Platform {
  Version python;
  std::string cpu;
  std::string as_of;  // Empty for today.
  std::vector<std::string> indexes{};
  std::string only_index{};
  std::vector<const Build*> installed{};  // Each stays if it meets the demands.

  [[nodiscard]] Variables markers() const;
  // Whether the index, the date, the CPU and the Python allow it, if it is asked for by name.
  [[nodiscard]] bool takes(const Build& release) const;
  [[nodiscard]] bool has_wheel(const Build& release) const;
  [[nodiscard]] bool reaches(const Build& release) const;
};

struct Demand {
  const Requirement* requirement = nullptr;
  const Build* by = nullptr;  // Null for one of the user's own.
  bool only_constrains = false;
};

struct Resolution {
  std::vector<const Build*> releases;
  std::vector<Demand> demands;
};

struct Clash {
  std::vector<size_t> wanted;   // Those that cannot be had together.
  std::vector<Demand> demands;  // One, or two on the same package, that no release meets.
};

// Each of `wanted` must be in the catalogue, and outlive the result.
tl::expected<Resolution, Clash> resolve(const Platform& platform, const std::vector<Wanted>& wanted,
                                        bool is_locked);

}  // namespace gpuwhy::catalogue
