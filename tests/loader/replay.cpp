// Runs the steps on gpuwhy's loader, for the program given first, and prints as host.cpp does.
#include <array>
#include <iostream>

#include "inventory/describe.hpp"
#include "inventory/inventory.hpp"
#include "replay/loader.hpp"
#include "steps.hpp"
#include "system/files.hpp"
#include "system/this_process.hpp"

namespace gpuwhy {
namespace {

std::string in_words(const LoadFailure& failure) {
  switch (failure.kind) {
    case LoadFailure::Kind::not_found: return "not-found " + failure.lookup.name;
    case LoadFailure::Kind::unusable: return "unusable " + failure.lookup.name;
    case LoadFailure::Kind::version_missing: return "version " + failure.detail;
    case LoadFailure::Kind::executable_stack: return "stack " + failure.lookup.name;
    case LoadFailure::Kind::symbol_missing: break;
  }
  return "symbol " + failure.detail;
}

void run(int count, char** arguments) {
  World world;
  // The layout's variables come under other names, or they would act on this program too.
  for (const auto& [name, value] : system::own_variables()) {
    if (name.starts_with("LAYOUT_")) {
      world.variables[name.substr(name.find('_') + 1)] = value;
    }
  }
  world.working_directory = system::working_directory();
  world.loader = inventory::describe_loader(arguments[1], {}).value();
  const auto source = inventory::disk_source(world);
  Explorer explorer(world, source.get());
  replay::Loader loader(explorer);
  if (const auto failure = loader.start(arguments[1])) {
    std::cout << "start " << in_words(*failure) << "\n";
    return;
  }
  std::vector<replay::ObjectId> opened;
  for (int at = 2; at + 2 < count; at += 3) {
    const Step step(arguments + at);
    const auto caller = step.caller >= 0 ? opened.at(static_cast<size_t>(step.caller)) : 0;
    const auto result = loader.open(step.name, caller, {step.global, step.lazy});
    opened.push_back(result.value_or(replay::Loader::kProgram));
    std::cout << "step " << (result ? "ok" : in_words(result.error())) << "\n";
  }
  for (const replay::Object& object : loader.objects()) {
    std::cout << "mapped " << object.library->real_path << "\n";
  }
}

}  // namespace
}  // namespace gpuwhy

int main(int count, char** arguments) {
  try {
    gpuwhy::run(count, arguments);
  } catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
