// What a change of packages would do to the packages that it does not name.
//
// A package can stand on another in three ways, and an installer knows only the first:
//
// 1. Its metadata requires it.
// 2. It was compiled against it: against one minor release of a framework's C++ interface, or one
//    major of NumPy's. These are read off its files, and then count as requirements.
// 3. It links a CUDA library. That must stay. And a framework whose CUDA runtime it shares must
//    keep that CUDA, since the two pass each other streams and pointers.
#pragma once

#include "repair/package_change.hpp"

namespace gpuwhy::repair {

// The packages that work now and would not afterwards, each with its first reason.
std::vector<Blocker> blockers_of(const World& world, Explorer& present,
                                 const PackageChange& change);

// Whether an installer might find releases of them all that fit. It has no reason to move one whose
// requirements are still met.
bool may_move(const std::vector<Blocker>& blockers);

// Each is such as "pandas 2.2.3 requires numpy>=1.22.4". They are what `pip check` finds.
std::vector<std::string> unmet_requirements(Explorer& explorer);

// The installed wheels that are not `changed` themselves, but require one that is.
std::vector<const Package*> dependents_of(Explorer& explorer,
                                          const std::vector<std::string>& changed);

// By the names under which pip knows them.
std::vector<std::string> packages_changed_by(const PackageChange& change);

}  // namespace gpuwhy::repair
