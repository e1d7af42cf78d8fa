#include "system/audit.hpp"

#include <cstdio>

#include <sys/stat.h>
#include <sys/statvfs.h>

#include "system/files.hpp"
#include "system/helper.hpp"
#include "system/trace_record.hpp"
#include "util/embedded.hpp"

namespace gpuwhy::system {
namespace {

// The library is never deleted, since the command's background processes keep loading it. In /tmp,
// another user could take over the freed name and have their own code loaded.
std::string library_in_cache(const Variables& variables) {
  const std::string home = value_of(variables, "HOME");
  std::string cache = value_of(variables, "XDG_CACHE_HOME");
  cache = cache.empty() && !home.empty() ? home + "/.cache" : cache;
  const std::string directory = cache + "/gpuwhy";
  if (!cache.starts_with('/') || directory.find_first_of(":$") != std::string::npos) {
    return "";
  }
  mkdir(cache.c_str(), S_IRWXU);
  mkdir(directory.c_str(), S_IRWXU);
  struct stat owner {};
  struct statvfs disk {};
  if (stat(directory.c_str(), &owner) != 0 || owner.st_uid != geteuid() ||
      statvfs(directory.c_str(), &disk) != 0 || (disk.f_flag & ST_NOEXEC) != 0) {
    return "";
  }
  const std::string_view library = embedded::file("libgpuwhy-audit.so");
  std::string path =
      directory + "/trace-" + std::to_string(std::hash<std::string_view>()(library)) + ".so";
  const std::string temporary = path + "." + std::to_string(getpid());
  if (read_file(path).value_or("") != library &&
      (!write_file(temporary, library) || std::rename(temporary.c_str(), path.c_str()) != 0)) {
    unlink(temporary.c_str());
    return "";
  }
  return path;
}

// Appends, because glibc 2.36 skips the symbol hooks of any audit library that follows one without.
void add_entry(Variables& variables, const std::string& name, const std::string& entry) {
  std::string& list = variables[name];
  if (list.find(entry.substr(0, entry.find('='))) == std::string::npos) {
    list += (list.empty() ? "" : ":") + entry;
  }
}

}  // namespace

Audit::Audit(const Variables& variables)
    : temporary_(variables), library_(library_in_cache(variables)) {
  if (library_.empty()) {
    in_memory_ =
        anonymous_executable("gpuwhy-trace", embedded::file("libgpuwhy-audit.so"), variables);
    library_ = "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(in_memory_.get());
  }
}

Result<Variables> Audit::added_to(Variables variables) const {
  if (temporary_.path().empty() || !write_file(records_file(), "") || !is_readable(library_)) {
    return failure("trace cannot write its temporary files. Set TMPDIR and XDG_CACHE_HOME");
  }
  variables[kTraceVariable] = records_file();
  add_entry(variables, "LD_AUDIT", library_);
  // With any audit library, glibc sizes the static TLS before it has seen what the program links
  // or preloads, and an allocator such as jemalloc then no longer fits.
  add_entry(variables, "GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=8192");
  return variables;
}

}  // namespace gpuwhy::system
