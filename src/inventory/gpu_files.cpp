#include "inventory/gpu_files.hpp"

#include <array>

#include "formats/elf/elf.hpp"
#include "model/tables.hpp"
#include "system/files.hpp"
#include "system/mapped_file.hpp"
#include "util/text.hpp"

namespace gpuwhy::inventory {
namespace {

// As does any file that opens it, or has NVIDIA's runtime built in.
bool names_the_driver(const system::MappedFile& file) {
  return std::ranges::any_of(std::array{".rodata", ".rodata.str1.1"}, [&](const char* section) {
    const auto texts = find_section(file.view(), section);
    return texts && system::find_in_file(file.real_path(), "libcuda.so", *texts);
  });
}

class GpuFileSearch {
 public:
  void add(const std::string& path, int depth) {
    // Deeper down are headers and data, in thousands of directories.
    constexpr int kDeepest = 3;
    if (!path.ends_with('/')) {
      add_file(path);
    } else if (depth <= kDeepest && !has(seen_, path)) {
      seen_.push_back(path);
      for (const std::string& name : system::list_directory(path)) {
        if (name != "__pycache__/" && name != "include/") {
          add(path + name, depth + 1);
        }
      }
    }
  }

  std::vector<std::string> found;

 private:
  void add_file(const std::string& path) {
    // NVIDIA's own libraries have rules of their own, and so has what its wheels put beside them.
    const bool is_toolkits = base_name(parent_of(path)) == "lib" &&
                             parent_of(parent_of(parent_of(path))).ends_with("-packages/nvidia");
    const bool may_have_code = (path.ends_with(".so") || contains(base_name(path), ".so.")) &&
                               tables::family_of(path) == nullptr && !is_toolkits;
    const auto file = may_have_code ? system::MappedFile::open(path) : failure("");
    const auto elf =
        file.and_then([](const system::MappedFile& each) { return parse_elf(each.view()); });
    if (!elf) {
      return;
    }
    // What a wheel's builder has copied in, such as FFmpeg, may name the driver and never call it.
    if (find_section(file->view(), ".nv_fatbin") || has(elf->summary.needed, "libcuda.so.1") ||
        (!contains(path, ".libs/") && names_the_driver(*file))) {
      add_once(found, file->real_path());
    }
    // auditwheel moves what a wheel links into a directory beside the package.
    for (const std::string& entry :
         words(elf->summary.rpath.value_or("") + ":" + elf->summary.runpath.value_or(""), ":")) {
      if (entry.starts_with("$ORIGIN/") && contains(entry, ".libs")) {
        add(normal_path(replaced(entry, "$ORIGIN", parent_of(path))) + "/", 0);
      }
    }
  }

  std::vector<std::string> seen_;
};

}  // namespace

std::vector<std::string> find_gpu_files(const std::string& package) {
  GpuFileSearch search;
  search.add(system::is_directory(package) ? package + "/" : package, 0);
  return search.found;
}

}  // namespace gpuwhy::inventory
