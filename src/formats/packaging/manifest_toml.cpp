// pyproject.toml, and the locks uv.lock, pylock.toml and poetry.lock.
#include "formats/packaging/manifest.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"
#include "util/user_toml.hpp"

#include <set>

namespace gpuwhy {
namespace {

using namespace toml_nodes;

const Variables kLinux{{"sys_platform", "linux"}, {"platform_system", "Linux"}};

std::vector<size_t> starts_of_lines(std::string_view text) {
  std::vector<size_t> starts{0};
  for (size_t end = text.find('\n'); end != std::string_view::npos;
       end = text.find('\n', end + 1)) {
    starts.push_back(end + 1);
  }
  return starts;
}

// toml++ counts columns in characters, not bytes, so this searches on to the opening quote.
Wanted place_of(const Manifest& manifest, size_t file, const std::vector<size_t>& line_starts,
                Node node) {
  const std::string& source = manifest.files[file].text;
  const toml::source_position begin = node.node()->source().begin;
  const size_t start =
      std::min<size_t>(line_starts.at(begin.line - 1) + begin.column - 1, source.size());
  Wanted place = place_in(
      manifest, file, std::min(source.find_first_of("\"'", start) + 1, source.size()), begin.line);
  place.in_array = true;
  place.takes_options = false;
  return place;
}

std::string marker_of_locked(Node package) {
  std::vector<std::string> markers = texts(package["resolution-markers"]);
  return markers.empty() ? text(package["marker"]) + text(package["markers"])
                         : "(" + join(markers, ") or (") + ")";
}

// uv.lock lists what every extra would need. `uv sync` installs only what the project and its dev
// group depend on.
class SyncedPackages {
 public:
  explicit SyncedPackages(const std::vector<Node>& packages) {
    for (const Node package : packages) {
      by_name_[text(package["name"])].push_back(package);
      if (text(package["source"]["virtual"]) == "." || text(package["source"]["editable"]) == ".") {
        project_ = package;
      }
    }
    add(project_["dependencies"]);
    add(project_["dev-dependencies"]["dev"]);
    while (!waiting_.empty()) {
      const Node dependency = waiting_.back();
      waiting_.pop_back();
      follow(dependency);
    }
  }

  [[nodiscard]] Node project() const { return project_; }
  [[nodiscard]] bool includes(Node package) const {
    return !project_ || seen_.contains(package.node());
  }

 private:
  void add(Node dependencies) {
    if (dependencies && seen_.insert(dependencies.node()).second) {
      std::ranges::copy(elements(dependencies), std::back_inserter(waiting_));
    }
  }

  void follow(Node dependency) {
    const std::string marker = text(dependency["marker"]);
    if (contains(marker, "extra") && !marker_holds(marker, kLinux).value_or(true)) {
      return;
    }
    for (const Node package : by_name_[text(dependency["name"])]) {
      if (!dependency["version"] || text(package["version"]) == text(dependency["version"])) {
        seen_.insert(package.node());
        add(package["dependencies"]);
        for (const std::string& extra : texts(dependency["extra"])) {
          add(package["optional-dependencies"][extra]);
        }
      }
    }
  }

  std::map<std::string, std::vector<Node>> by_name_;
  Node project_;
  std::vector<Node> waiting_;
  std::set<const toml::node*> seen_;
};

void note_unread_groups(Node groups, const std::string& path, Manifest& manifest) {
  for (const auto& [name, group] : members(groups)) {
    manifest.unread.push_back(
        {path, "the optional \"" + name + "\"",
         manifest.is_locked ? "to count its packages, plan on what `uv export --extra` writes"
                            : "to count its packages, add them as arguments"});
  }
}

Result<void> read_lock(Node root, const std::string& path, Manifest& manifest) {
  manifest.is_locked = true;
  const std::vector<Node> packages = elements(root["package"] ? root["package"] : root["packages"]);
  if (packages.size() > limits::kRequirements) {
    return failure(path + " has more than " + std::to_string(limits::kRequirements) + " packages");
  }
  const SyncedPackages synced(packages);
  note_unread_groups(synced.project()["optional-dependencies"], path, manifest);
  for (const Node package : packages) {
    if (!synced.includes(package)) {
      continue;
    }
    const std::string where = path + ":" + std::to_string(package.node()->source().begin.line);
    const std::string version = text(package["version"]);
    auto requirement =
        Requirement::parse(text(package["name"]) + (version.empty() ? "" : "==" + version));
    if (!requirement) {
      return failure(where + ": cannot understand this package: " + requirement.error());
    }
    requirement->marker = marker_of_locked(package);
    manifest.wanted.push_back({.requirement = *requirement, .where = where});
    manifest.indexes.push_back(text(package["source"]["registry"]) + text(package["index"]) +
                               text(package["source"]["url"]));
  }
  return {};
}

// uv takes a package from the index that its source names, and from no other.
void read_indexes(Node uv, Manifest& manifest) {
  for (const Node index : elements(uv["index"])) {
    const std::string name = text(index["name"]);
    std::vector<Node> sources = elements(uv["sources"]["torch"]);
    sources.push_back(uv["sources"]["torch"]);
    const bool serves_torch = std::ranges::any_of(sources, [&](Node source) {
      const std::string marker = text(source["marker"]);
      return !name.empty() && text(source["index"]) == name && !source["extra"] &&
             !source["group"] && marker_holds(marker, kLinux).value_or(true);
    });
    if (serves_torch || !index["explicit"].value_or(false)) {
      manifest.indexes.push_back(text(index["url"]));
      manifest.only_index = serves_torch ? manifest.indexes.back() : manifest.only_index;
    }
  }
  for (const char* key : {"extra-index-url", "find-links"}) {
    std::ranges::copy(texts(uv[key]), std::back_inserter(manifest.indexes));
  }
}

}  // namespace

Result<void> ManifestReader::read_toml(size_t file) {
  const std::string path = manifest_.files[file].path;
  const auto table = parse_user_toml(manifest_.files[file].text);
  if (!table) {
    return failure(path + ":" + std::to_string(table.error().line) + ": " + table.error().what);
  }
  const std::vector<size_t> line_starts = starts_of_lines(manifest_.files[file].text);
  const Node root(&*table);
  const Node project = root["project"];
  manifest_.python =
      parse_specifiers(text((project ? project : root)["requires-python"])).value_or(Specifiers());
  if (root["package"].is_array() || root["packages"].is_array()) {
    return read_lock(root, path, manifest_);
  }
  if (!project["dependencies"].is_array()) {
    return failure(path +
                   " has no \"dependencies\" under [project]. Give its lock file, or the "
                   "requirements themselves");
  }
  read_indexes(root["tool"]["uv"], manifest_);
  for (const bool constrains : {false, true}) {
    for (const Node entry : elements(constrains ? root["tool"]["uv"]["constraint-dependencies"]
                                                : project["dependencies"])) {
      Wanted place = place_of(manifest_, file, line_starts, entry);
      place.only_constrains = constrains;
      if (auto read = entry.is_string() ? read_line(text(entry), place)
                                        : failure(place.where + ": this is not a requirement");
          !read) {
        return read;
      }
    }
  }
  note_unread_groups(project["optional-dependencies"], path, manifest_);
  note_unread_groups(root["dependency-groups"], path, manifest_);
  return {};
}

}  // namespace gpuwhy
