// The Pythons for which a popular compiled package has wheels on PyPI, for Linux on x86-64.
#pragma once

#include "formats/packaging/requirement.hpp"

namespace gpuwhy::wheel_pythons {

// The minors of Python 3 for which a release that it admits has one, the oldest first. Empty where
// the table has no such release.
std::vector<int> minors_for(const Requirement& requirement);
// The release for this Python that is nearest to `version`, or "".
std::string nearest_for(const std::string& name, const PackageVersion& version, int minor);

}  // namespace gpuwhy::wheel_pythons
