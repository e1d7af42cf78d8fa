#include "apply/new_environment.hpp"

#include <cstring>
#include <filesystem>

#include <fcntl.h>
#include <fmt/format.h>
#include <re2/re2.h>
#include <sys/file.h>

#include "formats/packaging/installed_files.hpp"
#include "formats/packaging/metadata.hpp"
#include "system/files.hpp"
#include "util/embedded.hpp"
#include "util/text.hpp"

namespace gpuwhy::apply {
namespace {

constexpr const char* kUnfinishedMark = ".gpuwhy-unfinished";
constexpr const char* kRefusal = "/00-gpuwhy-unfinished.pth";

system::Descriptor lock_mark(const std::string& directory, int flags) {
  system::Descriptor mark(open(join_path(directory, kUnfinishedMark).c_str(),
                               O_RDWR | O_CLOEXEC | O_NOFOLLOW | flags, DEFFILEMODE));
  return mark.valid() && (flock(mark.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
             ? std::move(mark)
             : system::Descriptor();
}

// The mark stays, so that a kill in the middle of this leaves no environment without it.
void remove_all_but_mark(const std::string& directory) {
  for (const std::string& name : system::names_in(directory).value_or(std::vector<std::string>())) {
    std::error_code ignored;
    if (name != kUnfinishedMark) {
      std::filesystem::remove_all(join_path(directory, name), ignored);
    }
  }
}

Result<void> write_with_parents(const std::string& path, std::string_view text) {
  std::error_code ignored;
  std::filesystem::create_directories(parent_of(path), ignored);
  return system::write_file(path, text);
}

}  // namespace

std::string NewEnvironment::obstacle_at(const std::string& path) {
  const auto names = system::names_in(path);
  if (names && has(*names, kUnfinishedMark)) {
    return lock_mark(path, 0).valid() ? "" : "another gpuwhy is making " + path;
  }
  const bool is_free =
      names ? names->empty()
            : system::file_kind(path) == FileKind::absent && !system::link_target(path);
  return is_free
             ? ""
             : path +
                   " exists, and setup touches nothing that does. Name another place with --env" +
                   (system::is_file(path + "/bin/python") ? ", or repair that one with gpuwhy fix"
                                                          : "");
}

bool NewEnvironment::is_unfinished(const std::string& path) {
  return system::is_file(join_path(path, kUnfinishedMark));
}

Result<NewEnvironment> NewEnvironment::begin(const std::string& path,
                                             const std::string& python_version) {
  if (const std::string obstacle = obstacle_at(path); !obstacle.empty()) {
    return failure(obstacle);
  }
  std::error_code error;
  const bool was_there = !std::filesystem::create_directories(path, error);
  system::Descriptor mark = lock_mark(path, O_CREAT);
  if (!mark.valid()) {
    return failure("cannot write in " + path + ": " +
                   (error ? error.message() : std::strerror(errno)));
  }
  remove_all_but_mark(path);
  return NewEnvironment(path, path + "/lib/python" + python_version + "/site-packages",
                        std::move(mark), was_there);
}

NewEnvironment::~NewEnvironment() {
  if (mark_.valid()) {
    remove_all_but_mark(path_);
    unlink(join_path(path_, kUnfinishedMark).c_str());
    if (!was_there_) {
      rmdir(path_.c_str());
    }
  }
}

Result<void> NewEnvironment::refuse_to_start() const {
  return write_with_parents(
      site_ + kRefusal,
      fmt::format(
          "import os; '{}' in os.environ or (os.write(2, b'gpuwhy setup has not finished this "
          "environment. Run it again.\\n'), os._exit(1))\n",
          kMakingVariable));
}

void NewEnvironment::allow_to_start() const { unlink((site_ + kRefusal).c_str()); }

void NewEnvironment::finish() {
  allow_to_start();
  unlink(join_path(path_, kUnfinishedMark).c_str());
  mark_ = system::Descriptor();
}

Result<void> NewEnvironment::link_as_package(const std::string& name,
                                             const std::string& directory) const {
  // Outside site-packages, or it would pass for an installed package.
  const std::string links = path_ + "/gpuwhy-links";
  std::error_code error;
  std::filesystem::create_directories(links, error);
  std::filesystem::create_directory_symlink(directory, join_path(links, name), error);
  return error ? failure("cannot link " + directory + " as " + name + ": " + error.message())
               : add_to_search_path("links", links);
}

Result<void> NewEnvironment::add_to_search_path(const std::string& name,
                                                const std::string& directory) const {
  // The rest of the path would be a line of its own, which Python may run.
  return lines(directory).size() > 1
             ? failure("Python cannot search a path with a line break: " + directory)
             : system::write_file(site_ + "/" + name + ".pth", directory + "\n");
}

Result<void> NewEnvironment::link_project(const LocalProject& project, const std::string& directory,
                                          const std::string& modules) const {
  static const RE2 command(R"((\w[\w.-]*) (\w[\w.]*) *: *(\w+)([\w.]*).*)");
  std::string name = replaced(
      normal_package_name(project.name.empty() ? base_name(directory) : project.name), "-", "_");
  name = Requirement::parse(name).value_or(Requirement()).name == replaced(name, "_", "-")
             ? name
             : "project";
  const std::string version =
      PackageVersion::parse(project.version) ? std::string(trimmed(project.version)) : "0";
  const std::string metadata = name + "-" + version + ".dist-info/";
  std::map<std::string, std::string> written{
      {metadata + "METADATA",
       fmt::format("Metadata-Version: 2.1\nName: {}\nVersion: {}\n", name, version)},
      {metadata + "INSTALLER", "gpuwhy\n"},
      {metadata + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"},
      {metadata + "direct_url.json",
       R"({"dir_info": {"editable": true}, "url": ")" + file_address(directory) + "\"}"}};
  for (const auto& [program, function] : project.commands) {
    std::array<std::string, 4> parts;
    if (RE2::FullMatch(program + " " + function, command, parts.data(), &parts[1], &parts[2],
                       &parts[3]) &&
        system::file_kind(path_ + "/bin/" + program) == FileKind::absent) {
      // A line after #! can have no space, and few characters.
      written["../../../bin/" + program] = fmt::format(
          "#!/bin/sh\n'''exec' \"$(dirname -- \"$(realpath -- \"$0\")\")/python\" \"$0\" \"$@\"\n' "
          "'''\n"
          "import sys\nfrom {0} import {1}\nsys.exit({1}{2}())\n",
          parts[1], parts[2], parts[3]);
    }
  }
  std::string record = "_" + name + ".pth,,\n" + metadata + "RECORD,,\n";
  for (const auto& [path, text] : written) {
    record += path + ",,\n";
  }
  written[metadata + "RECORD"] = record;
  for (const auto& [path, text] : written) {
    if (auto done = write_with_parents(normal_path(join_path(site_, path)), text); !done) {
      return done;
    }
    if (path.starts_with("..")) {
      chmod(join_path(site_, path).c_str(), ACCESSPERMS & ~(S_IWGRP | S_IWOTH));
    }
  }
  return add_to_search_path("_" + name, modules);
}

Result<std::string> NewEnvironment::copy_sources(const std::string& directory) const {
  // Data and weights often lie in a checkout.
  constexpr uint64_t kLargestSource = uint64_t{16} << 20;
  namespace fs = std::filesystem;
  std::string copy = join_path(path_ + "/src", base_name(directory));
  try {
    fs::create_directories(copy);
    for (fs::recursive_directory_iterator each(directory), end; each != end; ++each) {
      const fs::path to = copy / each->path().lexically_relative(directory);
      if (each->path().filename() == ".git" || fs::exists(each->path() / "pyvenv.cfg")) {
        each.disable_recursion_pending();
      } else if (each->is_symlink()) {
        fs::copy_symlink(*each, to);
      } else if (each->is_directory()) {
        fs::create_directory(to);
      } else if (each->is_regular_file() && each->file_size() < kLargestSource) {
        fs::copy_file(*each, to);
      }
    }
  } catch (const fs::filesystem_error& error) {
    return failure("cannot copy " + error.path1().string() + ": " + error.code().message());
  }
  return copy;
}

Result<void> NewEnvironment::offer_extensions(const std::vector<std::string>& files) const {
  if (files.empty()) {
    return {};
  }
  return system::write_file(site_ + "/_gpuwhy_extensions.txt", join(files, "\n") + "\n")
      .and_then([&] {
        return system::write_file(site_ + "/_gpuwhy_extensions.py",
                                  embedded::file("src/apply/find_extensions.py"));
      })
      .and_then([&] {
        return system::write_file(site_ + "/_gpuwhy_extensions.pth", "import _gpuwhy_extensions\n");
      });
}

void NewEnvironment::link_programs(const std::vector<std::string>& packages) const {
  const std::string records = conda_prefix() + "/conda-meta/";
  for (const std::string& package : packages) {
    for (const std::string& record : system::list_directory(records, package + "-")) {
      for (const InstalledFile& file :
           files_in_conda_record(system::read_file(records + record).value_or(""))) {
        if (std::error_code ignored; parent_of(file.path) == "bin") {
          std::filesystem::create_symlink("../conda-forge/" + file.path,
                                          join_path(path_, file.path), ignored);
        }
      }
    }
  }
}

}  // namespace gpuwhy::apply
