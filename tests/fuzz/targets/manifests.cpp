// Requirements files, environment.yml, pyproject.toml and lock files, and their editing.
#include "../target.hpp"
#include "formats/packaging/manifest_edit.hpp"

namespace gpuwhy {
namespace {

void edit(const Manifest& manifest, size_t choice) {
  Changes changes{{}, {"nvidia-cudnn-cu12>=9.1,<10"}, {}};
  if (const size_t count = manifest.wanted.size()) {
    changes.replaced = {{choice % count, "torch==2.5.1"}, {choice / 2 % count, ""}};
    edit_manifest(manifest, changes, choice / 3 % count);
    changes.options = {"--extra-index-url https://download.pytorch.org/whl/cu121"};
    edit_manifest(manifest, changes, choice % count);
  }
  if (const size_t count = manifest.conda.size()) {
    changes.replaced = {{choice % count, "pytorch=2.3=cuda*"}, {choice / 2 % count, ""}};
    changes.options.clear();
    edit_conda_lines(manifest, changes, choice / 3 % count);
  }
}

}  // namespace

void fuzz(std::string_view input) {
  for (const std::string name : {"requirements.txt", "environment.yml", "pyproject.toml"}) {
    ManifestReader reader([&](const std::string& path) -> Result<std::string> {
      return std::string(path == name ? input : "jax[cuda12]\n-c requirements.txt\n");
    });
    if (reader.read_file(name)) {
      edit(reader.manifest(), input.size());
    }
  }
}

}  // namespace gpuwhy
