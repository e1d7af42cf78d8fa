#include "inventory/owners.hpp"

#include "formats/packaging/metadata.hpp"
#include "model/tables.hpp"
#include "system/files.hpp"
#include "util/text.hpp"

namespace gpuwhy::inventory {
namespace {

std::string read_record_of(const Package& package) {
  return system::read_file(package.conda ? package.metadata : package.metadata + "/RECORD")
      .value_or("");
}

bool is_likely_owner(const Package& package, std::string_view relative,
                     const tables::Family* family) {
  if (family != nullptr &&
      (family->is_own_package(package.name) || package.name == "cudatoolkit")) {
    return true;
  }
  const std::string top = normal_package_name(before(before(relative, "/"), ".libs"));
  return !package.conda && top != "nvidia" && package.name.starts_with(top);
}

}  // namespace

std::vector<OwnerIndex::Candidate> OwnerIndex::candidates_for(const std::string& real_path) {
  std::vector<Candidate> candidates;
  for (const Package& package : packages_) {
    std::string& root = real_locations_[package.location];
    if (root.empty()) {
      root = system::real_path(package.location);
    }
    if (is_inside(real_path, root)) {
      candidates.push_back({&package, std::string_view(real_path).substr(root.size() + 1)});
    }
  }
  return candidates;
}

const std::string& OwnerIndex::cached_record(const Package& package) {
  const auto [entry, added] = records_.try_emplace(package.metadata);
  if (added) {
    entry->second = read_record_of(package);
  }
  return entry->second;
}

// All the records come to tens of megabytes: too much to keep, or to read for each file.
std::string OwnerIndex::record_if_it_may_name(const Candidate& candidate) {
  const auto [names, added] = library_names_.try_emplace(candidate.package->metadata);
  const std::string_view file = base_name(candidate.relative);
  if (!added && contains(file, ".so") && !contains(names->second, file)) {
    return "";
  }
  std::string record = read_record_of(*candidate.package);
  if (added) {
    names->second = library_names_in(record);
  }
  return record;
}

std::vector<Owner> OwnerIndex::owners_of(const std::string& real_path, uint64_t size) {
  std::vector<Owner> owners;
  const auto search = [&](const Candidate& candidate, const std::string& record) {
    const Package& package = *candidate.package;
    if (const auto recorded = package.conda ? find_in_conda_record(record, candidate.relative)
                                            : find_in_wheel_record(record, candidate.relative)) {
      owners.push_back(
          {package.name, package.version, package.conda, recorded->size.value_or(size) == size});
    }
  };
  const tables::Family* family = tables::family_of(real_path);
  std::vector<Candidate> unlikely;
  for (const Candidate& candidate : candidates_for(real_path)) {
    if (is_likely_owner(*candidate.package, candidate.relative, family)) {
      search(candidate, cached_record(*candidate.package));
    } else {
      unlikely.push_back(candidate);
    }
  }
  if (owners.empty()) {
    for (const Candidate& candidate : unlikely) {
      search(candidate, record_if_it_may_name(candidate));
    }
  }
  return owners;
}

}  // namespace gpuwhy::inventory
