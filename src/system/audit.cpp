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

// The library stays, since what the command leaves running will go on asking for it. A name that
// had been given up in /tmp could be taken by another user, whose code would then be loaded.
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
  const std::string draft = path + "." + std::to_string(getpid());
  if (read_file(path).value_or("") != library &&
      (!write_file(draft, library) || std::rename(draft.c_str(), path.c_str()) != 0)) {
    unlink(draft.c_str());
    return "";
  }
  return path;
}

// Last, because behind an audit library that binds no symbols, glibc 2.36 passes over those that
// do.
void add_entry(Variables& variables, const std::string& name, const std::string& entry) {
  std::string& list = variables[name];
  if (list.find(entry.substr(0, entry.find('='))) == std::string::npos) {
    list += (list.empty() ? "" : ":") + entry;
  }
}

}  // namespace

Audit::Audit(const Variables& variables)
    : scratch_(variables), library_(library_in_cache(variables)) {
  if (library_.empty()) {
    in_memory_ = nameless_program("gpuwhy-trace", embedded::file("libgpuwhy-audit.so"), variables);
    library_ = "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(in_memory_.get());
  }
}

Result<Variables> Audit::added_to(Variables variables) const {
  if (scratch_.path().empty() || !write_file(records_file(), "") || !is_readable(library_)) {
    return failure("trace finds no place for its files. Set TMPDIR and XDG_CACHE_HOME");
  }
  variables[kTraceVariable] = records_file();
  add_entry(variables, "LD_AUDIT", library_);
  // With any audit library, glibc sizes the static TLS before it has seen what the program links
  // or preloads, and an allocator such as jemalloc then no longer fits.
  add_entry(variables, "GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=8192");
  return variables;
}

}  // namespace gpuwhy::system
