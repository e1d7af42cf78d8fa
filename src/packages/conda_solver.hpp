// Chooses among conda-forge's builds as its solver would: each package in turn gets the best-ranked
// build with which the rest can still be solved. Those asked for go first, then their dependencies.
#pragma once

#include "formats/packaging/conda_spec.hpp"
#include "packages/resolver.hpp"

namespace gpuwhy::catalogue {

enum class Unsolved { clash, ran_out };

// `cuda` is the newest that the driver supports; without it, any will do. Specs of packages that
// are not in the catalogue are ignored. The platform's installed builds are tried first, in their
// order.
tl::expected<Builds, Unsolved> solve(const Platform& platform, const std::optional<Version>& cuda,
                                     const std::vector<CondaSpec>& specs);

// Parses one of a build's requirements or constraints, once.
const CondaSpec& parsed_spec(const std::string& term);

// The name and version under which pip finds this build installed. Null unless it is one of the
// catalogue's Python packages.
const Build* as_pip_sees(const Build& build);

}  // namespace gpuwhy::catalogue
