// Prints what gpuwhy's inventory reads from one file, as JSON, for the catalogue.
// Arguments: the file, then pairs of "literals" or "mentions" and a text.
#include <iostream>

#include <nlohmann/json.hpp>

#include "inventory/inventory.hpp"
#include "model/tables.hpp"
#include "util/text.hpp"

namespace gpuwhy {
namespace {

void add_library(Explorer& explorer, const Library& library, nlohmann::json& summary) {
  summary["soname"] = library.elf->soname;
  summary["needed"] = library.elf->needed;
  if (const auto& search = library.elf->runpath ? library.elf->runpath : library.elf->rpath) {
    summary[library.elf->runpath ? "runpath" : "rpath"] = *search;
  }
  for (const GpuCodeGroup& group : explorer.gpu_code(library)) {
    std::vector<std::string> targets;
    targets.reserve(group.targets.size());
    for (const GpuTarget& target : group.targets) {
      targets.push_back(target.name() + (target.ptx ? ":" + target.ptx->text() : ""));
    }
    summary["code"][join(targets, " ")] = group.count;
  }
  if (tables::family_of(library.real_path) != nullptr) {
    if (const auto& version = explorer.release(library.real_path).version) {
      summary["version"] = version->text();
    }
  }
}

nlohmann::json summarise(const std::vector<std::string>& arguments) {
  World world;
  const auto source = inventory::disk_source(world);
  Explorer explorer(world, source.get());
  const std::string& path = arguments.at(0);
  nlohmann::json summary = nlohmann::json::object();
  if (contains(base_name(path), ".so") && explorer.library(path).elf) {
    add_library(explorer, explorer.library(path), summary);
  }
  for (size_t at = 1; at + 1 < arguments.size(); at += 2) {
    const std::string& text = arguments[at + 1];
    if (arguments[at] == "mentions" && explorer.mentions(path, text)) {
      summary["mentions"].push_back(text);
    } else if (arguments[at] == "literals" && !explorer.literals(path, text).empty()) {
      summary["literals"][text] = explorer.literals(path, text);
    }
  }
  return summary;
}

}  // namespace
}  // namespace gpuwhy

int main(int count, char** arguments) {
  try {
    std::cout << gpuwhy::summarise({arguments + 1, arguments + count}) << "\n";
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
