#include "inventory/build_room.hpp"

#include "model/hardware.hpp"
#include "system/files.hpp"
#include "system/this_process.hpp"
#include "util/text.hpp"

namespace gpuwhy::inventory {
namespace {

std::optional<int64_t> leading_number(std::string_view text) {
  const std::vector<std::string> fields = words(text);
  return fields.empty() ? std::nullopt : parse_integer(fields.front());
}

std::optional<int64_t> number_in_file(const std::string& path) {
  return leading_number(system::read_file(path).value_or(""));
}

void limit_to(int64_t& value, std::optional<int64_t> limit) {
  value = limit > 0 ? std::min(value, *limit) : value;
}

// A limit may stand on any cgroup above this process's own.
void apply_cgroups(int64_t& bytes, int64_t& cores) {
  for (const std::string& line : lines(system::read_file("/proc/self/cgroup").value_or(""))) {
    const std::string_view controllers = before(after(line, ":"), ":");
    const std::string top = join_path("/sys/fs/cgroup", controllers);
    for (std::string group = normal_path(top + std::string(after(after(line, ":"), ":")));
         group.starts_with("/sys/fs/cgroup"); group = parent_of(group)) {
      for (const char* file : {"/memory.max", "/memory.high", "/memory.limit_in_bytes"}) {
        limit_to(bytes, number_in_file(group + file));
      }
      const std::string quota = system::read_file(group + "/cpu.max").value_or("");
      const auto time = leading_number(quota);
      if (const auto period = leading_number(after(quota, " ")); time && period > 0) {
        limit_to(cores, (*time + *period - 1) / *period);
      }
    }
  }
}

}  // namespace

int BuildRoom::jobs(int gib_per_job) const {
  return std::clamp(static_cast<int>(bytes / kGibibyte) / gib_per_job, 1, cores);
}

BuildRoom build_room(const Variables& variables) {
  constexpr int64_t kMebi = kMebibyte;
  int64_t cores = system::usable_cores();
  const std::string memory = system::read_file("/proc/meminfo").value_or("");
  int64_t bytes = leading_number(after(memory, "MemAvailable:")).value_or(0) * 1024;
  apply_cgroups(bytes, cores);
  const auto slurm = [&](const char* name) {
    return std::clamp<int64_t>(parse_integer(value_of(variables, name)).value_or(0), 0, INT32_MAX);
  };
  limit_to(cores, slurm("SLURM_CPUS_ON_NODE"));
  limit_to(bytes, slurm("SLURM_MEM_PER_NODE") * kMebi);
  limit_to(bytes, slurm("SLURM_MEM_PER_CPU") * kMebi * cores);
  return {static_cast<uint64_t>(bytes), static_cast<int>(cores)};
}

}  // namespace gpuwhy::inventory
