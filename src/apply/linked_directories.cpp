#include "apply/linked_directories.hpp"

#include "apply/layout.hpp"
#include "system/files.hpp"
#include "util/text.hpp"

namespace gpuwhy::apply {
namespace {

bool leads_to_a_recorded_file(const std::string& prefix, const std::string& link, const Tree& tree,
                              const Layout& layout) {
  const std::string name(base_name(link));
  const auto is_behind = [&](const InstalledFile& file) {
    for (std::string path = parent_of(file.path); contains(path, name); path = parent_of(path)) {
      if (path == link ||
          (base_name(path) == name && layout.resolve(parent_of(path)) == parent_of(link))) {
        return true;
      }
    }
    return false;
  };
  return std::ranges::any_of(tree, [&](const auto& each) {
    return layout.is_record(each.first) &&
           std::ranges::any_of(layout.files_in(each.first, join_path(prefix, each.first)),
                               is_behind);
  });
}

bool has_writable_directory(const std::string& root) {
  return system::is_writable(root) ||
         std::ranges::any_of(scan_tree(root, {"."}, {}), [&](const auto& each) {
           return each.second.is_directory() && system::is_writable(join_path(root, each.first));
         });
}

// The first link out of the tree through which an installer may write, or "".
std::string next_link(const std::string& prefix, const JournalRecord& record) {
  const Layout layout(prefix, record.links);
  for (const auto& [relative, entry] : record.before) {
    const std::string path = join_path(prefix, relative);
    if (entry.kind != TreeEntry::Kind::link || !system::is_directory(path) ||
        layout.resolve(relative)) {
      continue;
    }
    const bool awaits_a_package =
        !layout.top_level_of(relative).empty() && system::list_directory(path).empty();
    if ((layout.leads_to_packages(relative) || awaits_a_package ||
         (layout.is_for_packages(relative) &&
          leads_to_a_recorded_file(prefix, relative, record.before, layout))) &&
        has_writable_directory(path)) {
      return relative;
    }
  }
  return "";
}

}  // namespace

Result<void> scan_through_links(const std::string& prefix, JournalRecord& record) {
  record.before = scan_tree(prefix, record.parts, {});
  for (std::string link; !(link = next_link(prefix, record)).empty();) {
    const std::string target = system::real_path(join_path(prefix, link));
    const bool overlaps = is_at_or_inside(system::real_path(prefix), target) ||
                          std::ranges::any_of(record.links, [&](const auto& other) {
                            return is_inside(other.second, target);
                          });
    if (overlaps || !system::is_writable(target)) {
      return failure("cannot keep the files behind the link " + join_path(prefix, link) + ": " +
                     target +
                     (overlaps ? " holds another part of the environment" : " is read-only"));
    }
    record.links[link] = target;
    record.before.erase(link);
    record.before.merge(scan_tree(prefix, {link}, record.links));
  }
  return {};
}

Result<void> verify_links(const std::string& prefix, const Links& links) {
  for (const auto& [link, target] : links) {
    if (const std::string path = join_path(prefix, link); system::real_path(path) != target) {
      return failure(path + " no longer leads to " + target + ", so nothing was undone");
    }
  }
  return {};
}

}  // namespace gpuwhy::apply
