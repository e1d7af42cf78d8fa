#include "packages/requirements.hpp"

#include <elf.h>

#include "formats/packaging/metadata.hpp"
#include "packages/registry.hpp"
#include "util/text.hpp"

namespace gpuwhy {
namespace {

class Extras {
 public:
  Extras(const World& world, const Package& package, const ReadRequirements& read)
      : world_(world), package_(package), read_(read), markers_(platform_of(world).markers()) {}

  bool is_in_force(const Requirement& requirement) {
    // An extra's name is one of the marker's quoted words.
    return holds(requirement, "") ||
           std::ranges::any_of(words(requirement.marker, "\"'"), [&](const std::string& extra) {
             return holds(requirement, extra) && (is_all_met(extra) || is_asked_for(extra));
           });
  }

 private:
  bool holds(const Requirement& requirement, const std::string& extra) {
    markers_["extra"] = extra;
    return marker_holds(requirement.marker, markers_).value_or(false);
  }

  bool is_all_met(const std::string& extra) {
    return std::ranges::all_of(read_(package_), [&](const std::string& text) {
      const auto need =
          contains(text, extra) ? Requirement::parse(text).value_or(Requirement()) : Requirement();
      const auto meets_it = [&](const Package& each) {
        const auto version =
            each.name == need.name ? PackageVersion::parse(each.version) : std::nullopt;
        return version && admits(need.specifiers, *version);
      };
      return holds(need, "") || !holds(need, extra) ||
             std::ranges::any_of(world_.packages, meets_it);
    });
  }

  bool is_asked_for(const std::string& extra) {
    const auto asks = [&](const std::string& text) {
      if (!contains(text, "[") || requirement_name(text) != package_.name) {
        return false;
      }
      const Requirement need = Requirement::parse(text).value_or(Requirement());
      return holds(need, "") &&
             std::ranges::count(need.extras, normal_package_name(extra), normal_package_name) > 0;
    };
    return std::ranges::any_of(world_.packages, [&](const Package& other) {
      return !other.conda && std::ranges::any_of(read_(other), asks);
    });
  }

  const World& world_;
  const Package& package_;
  const ReadRequirements& read_;
  Variables markers_;
};

bool may_be_changed(const std::string& wheel) {
  return wheel.starts_with("nvidia-") || wheel.starts_with("cuda-") ||
         registry::of_wheel(wheel) != nullptr;
}

bool is_built_on_framework(const Package& package, const std::vector<std::string>& depends) {
  return registry::framework_in_conda(package.name) != nullptr ||
         std::ranges::any_of(depends, [](const std::string& each) {
           return registry::framework_in_conda(requirement_name(each)) != nullptr;
         });
}

}  // namespace

catalogue::Platform platform_of(const World& world) {
  return {.python = world.python.version,
          .cpu = world.loader.machine == EM_AARCH64 ? "aarch64" : "x86_64",
          .as_of = "",
          .is_free_threaded = world.python.is_free_threaded};
}

std::vector<std::string> requirements_in_force(const World& world, const Package& package,
                                               const std::string& on,
                                               const ReadRequirements& read) {
  std::vector<std::string> found;
  if (package.conda) {
    return is_built_on_framework(package, read(package)) ? read(package) : found;
  }
  Extras extras(world, package, read);
  for (const std::string& text : read(package)) {
    const std::string name = requirement_name(text);
    if (on.empty() ? !may_be_changed(name) : name != on) {
      continue;
    }
    // An address is no bound, and may hold a password.
    if (const auto need = Requirement::parse(text);
        need && !need->specifiers.empty() && extras.is_in_force(*need)) {
      add_once(found, Requirement{name, {}, need->specifiers}.text());
    }
  }
  return found;
}

std::vector<std::string> plain_requirements(const World& world,
                                            const std::vector<std::string>& lines) {
  Variables markers = platform_of(world).markers();
  markers["extra"] = "";
  std::vector<std::string> found;
  for (const std::string& text : lines) {
    if (const auto need = Requirement::parse(text);
        need && marker_holds(need->marker, markers).value_or(false)) {
      found.push_back(Requirement{need->name, {}, need->specifiers}.text());
    }
  }
  return found;
}

std::vector<std::string> requirements_in_force(Explorer& explorer, const Package& package,
                                               const std::string& on) {
  const std::vector<std::string> read = explorer.requirements(package, on);
  return !read.empty() || package.requirements.empty()
             ? read
             : requirements_in_force(explorer.world(), package, on, &Package::requirements);
}

}  // namespace gpuwhy
