#include "snapshot/redactor.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include "system/files.hpp"
#include "util/embedded.hpp"
#include "util/text.hpp"

namespace gpuwhy {
namespace {

bool holds_secret(std::string_view name, std::string_view value) {
  constexpr size_t kShortest = 8;
  static const auto secret_words = embedded::list("data/redaction.toml", "secret_words");
  const std::vector<std::string> parts = words(name, "_");
  return value.size() >= kShortest && !value.starts_with('/') &&
         std::ranges::any_of(secret_words,
                             [&](const std::string& word) { return has(parts, word); });
}

// A static program cannot ask the name service.
void add_account(Identity& identity) {
  for (const std::string& line : lines(system::read_file("/etc/passwd").value_or(""))) {
    const std::vector<std::string> parts = split(line, ":");
    if (parts.size() > 2 && parts[2] == std::to_string(getuid())) {
      identity.users.push_back(parts[0]);
    }
  }
}

}  // namespace

Identity own_identity(const Variables& variables) {
  Identity identity;
  for (const char* name : {"USER", "LOGNAME", "SUDO_USER", "SLURM_JOB_USER"}) {
    identity.users.push_back(value_of(variables, name));
  }
  add_account(identity);
  if (const std::string home = value_of(variables, "HOME"); home.starts_with('/')) {
    identity.homes = {normal_path(home)};
    // Where the home is a link, both ways to it must stay apart, and its last part will do.
    identity.users.emplace_back(base_name(identity.homes.front()));
    identity.users.emplace_back(base_name(system::real_path(home)));
  }
  if (utsname own{}; uname(&own) == 0) {
    identity.hosts.emplace_back(own.nodename);
  }
  for (const char* name : {"HOSTNAME", "SLURMD_NODENAME", "SLURM_SUBMIT_HOST"}) {
    identity.hosts.push_back(value_of(variables, name));
  }
  for (const auto& [name, value] : variables) {
    if (holds_secret(name, value)) {
      identity.secrets.push_back(value);
    }
  }
  return identity;
}

}  // namespace gpuwhy
