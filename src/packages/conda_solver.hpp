// Chooses among conda-forge's builds as its solver would: each package in turn gets the favourite
// build that leaves a choice for the others. Those asked for go first, then what they depend on.
#pragma once

#include "formats/packaging/conda_spec.hpp"
#include "packages/resolver.hpp"

namespace gpuwhy::catalogue {

using Builds = std::vector<const Build*>;

// `cuda` is the newest that the driver supports; without it, any will do. Each of `specs` must name
// a package of the catalogue. Absent where the catalogue's builds do not meet them. Those that
// the platform has installed are tried first, in their order.
std::optional<Builds> solve(const Platform& platform, const std::optional<Version>& cuda,
                            const std::vector<CondaSpec>& specs);

// One of the requirements or constraints of a build.
const CondaSpec& parsed_spec(const std::string& term);

// Null where there is none.
const Build* build_named(const Builds& builds, std::string_view name);

// What pip takes this build for. Null for one that is no Python package of the catalogue.
const Build* as_pip_sees(const Build& build);

}  // namespace gpuwhy::catalogue
