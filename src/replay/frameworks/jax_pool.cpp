#include <array>
#include <cstdlib>

#include "packages/registry.hpp"
#include "replay/frameworks/jax_build.hpp"
#include "util/text.hpp"

namespace gpuwhy::replay {
namespace {

using registry::behaves;

constexpr uint64_t kGranule = 256;
constexpr double kBackOff = 0.9;
constexpr double kLargestFraction = 1000;

uint64_t share_of(uint64_t bytes, double fraction) {
  return static_cast<uint64_t>(static_cast<double>(bytes) * fraction) / kGranule * kGranule;
}

bool preallocates(Process& process, const JaxBuild& build) {
  constexpr std::array kOff{"false", "False", "0"};
  const bool switch_works = build.is_plugin() || !behaves("jax.pool-switch-ignored", build.jaxlib);
  const std::string allocator = lowered(process.variable("XLA_PYTHON_CLIENT_ALLOCATOR"));
  return (allocator.empty() || allocator == "default" || allocator == "bfc") &&
         !(switch_works && has(kOff, process.variable("XLA_PYTHON_CLIENT_PREALLOCATE")));
}

// False where a setting makes JAX raise.
bool check_settings(Process& process, const JaxBuild& build) {
  constexpr std::array kMeantAsOff{"false", "no", "off", "f", "n"};
  constexpr std::array kAllocators{"default", "bfc", "platform", "cuda_async", "vmm", "address"};
  const auto object = [&](const std::string& name, const char* what, const char* symptom,
                          std::optional<std::string> value = {}) {
    process.add_problem({.code = Code::setting_invalid,
                         .subject = name,
                         .message = name + " is \"" + process.variable(name) + "\", " + what,
                         .fixes = {SetVariable{name, std::move(value)}},
                         .symptom = symptom,
                         .fatal = *symptom != '\0'});
    return false;
  };
  if (const std::string value = process.variable("XLA_PYTHON_CLIENT_PREALLOCATE");
      value != "false" && value != "False" && has(kMeantAsOff, lowered(trimmed(value)))) {
    object("XLA_PYTHON_CLIENT_PREALLOCATE", "which JAX takes to mean true", "", "false");
  }
  if (const auto name = optional_value(process.variables(), "XLA_PYTHON_CLIENT_ALLOCATOR");
      name && !has(kAllocators, lowered(*name))) {
    return object("XLA_PYTHON_CLIENT_ALLOCATOR", "which is not an allocator",
                  "XLA_PYTHON_CLIENT_ALLOCATOR env var must be");
  }
  if (behaves("jax.pool-new-variable", build.jaxlib) &&
      !process.variable("XLA_CLIENT_MEM_FRACTION").empty() &&
      !process.variable("XLA_PYTHON_CLIENT_MEM_FRACTION").empty()) {
    return object("XLA_PYTHON_CLIENT_MEM_FRACTION",
                  "and JAX refuses it beside XLA_CLIENT_MEM_FRACTION", "is specified together");
  }
  return true;
}

// False where the variable's value makes JAX raise.
bool read_fraction(Process& process, const std::string& variable, Pool& pool) {
  const std::string text(trimmed(process.variable(variable)));
  if (process.variable(variable).empty()) {
    return true;
  }
  char* end = nullptr;
  pool.fraction = std::strtod(text.c_str(), &end);
  pool.fraction_variable = variable;
  if (!text.empty() && *end == '\0') {
    return pool.fraction > 0 && pool.fraction < kLargestFraction;
  }
  process.add_problem(
      {.code = Code::setting_invalid,
       .subject = variable,
       .message = variable + " is \"" + text + "\", which JAX cannot read as a number",
       .fixes = {Fix(SetVariable{variable}).noting("or set it to a share such as 0.75")},
       .symptom = "could not convert string to float"});
  return false;
}

}  // namespace

void take_pool(Process& process, const JaxBuild& build) {
  std::optional<Pool> begun = process.begin_pool();
  Pool pool = begun.value_or(Pool());
  pool.fraction = behaves("jax.pool-of-90-percent", build.jaxlib) ? 0.9 : 0.75;
  if (!check_settings(process, build) ||
      !read_fraction(process, "XLA_PYTHON_CLIENT_MEM_FRACTION", pool) ||
      (behaves("jax.pool-new-variable", build.jaxlib) &&
       !read_fraction(process, "XLA_CLIENT_MEM_FRACTION", pool)) ||
      !begun || !preallocates(process, build)) {
    return;
  }
  const uint64_t free = *pool.gpu.free_bytes;
  pool.requested_bytes =
      share_of(behaves("jax.pool-from-free-memory", build.jaxlib) ? free : *pool.gpu.total_bytes,
               pool.fraction);
  for (pool.bytes = pool.requested_bytes; pool.bytes > free;) {
    pool.bytes = share_of(pool.bytes, kBackOff);
  }
  process.outcome().pools.push_back(pool);
}

}  // namespace gpuwhy::replay
