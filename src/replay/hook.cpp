#include "replay/hook.hpp"

#include "util/embedded.hpp"
#include "util/escaping.hpp"
#include "util/text.hpp"

namespace gpuwhy::replay {
namespace {

std::string word_for(const std::optional<std::string>& value) { return value ? "=" + *value : "-"; }

std::optional<std::string> value_in(const std::string& word) {
  return word.starts_with('=') ? std::optional(word.substr(1)) : std::nullopt;
}

// So that the hook of a copied or moved environment uses that one's own files.
std::vector<std::string> from_site(std::vector<std::string> paths, const Interpreter& python) {
  const std::string site = python.own_site();
  for (std::string& path : paths) {
    std::string up;
    std::string directory = site;
    for (; is_inside(directory, python.prefix) && !is_inside(path, directory);
         directory = parent_of(directory)) {
      up += "../";
    }
    path = is_inside(path, python.prefix) && is_inside(path, directory)
               ? up + path.substr(directory.size() + 1)
               : path;
  }
  return paths;
}

Hook read_hook(Explorer& explorer) {
  const std::string site = explorer.world().python.own_site();
  if (site.empty() || !has(explorer.listing(site), kHookStarter)) {
    return {};
  }
  const auto list = [&](const char* name) {
    std::vector<std::string> entries =
        explorer.literals(join_path(site, kHookModule) + ".py", name);
    std::ranges::transform(entries, entries.begin(), unescaped);
    return entries;
  };
  Hook hook{list("PRELOADS:"), list("TRIGGERS:"), {}, list("TOOL_FOLDERS:"), list("HIDDEN:")};
  for (auto* paths : {&hook.preloads, &hook.tool_directories}) {
    for (std::string& path : *paths) {
      path = normal_path(join_path(site, path));
    }
  }
  const std::vector<std::string> settings = list("SETTINGS:");
  for (size_t index = 0; index + 2 < settings.size(); index += 3) {
    hook.settings.push_back(
        {settings[index], value_in(settings[index + 1]), value_in(settings[index + 2])});
  }
  return hook;
}

}  // namespace

std::string module_text(const Hook& hook, const Interpreter& python) {
  std::vector<std::string> settings;
  for (const Hook::Setting& setting : hook.settings) {
    settings.insert(settings.end(),
                    {setting.name, word_for(setting.when), word_for(setting.value)});
  }
  std::string text(embedded::file("src/replay/start_up_hook.py"));
  const auto fill = [&](const std::string& name, const std::vector<std::string>& entries) {
    const std::string opening = "\n" + name + ": list[str] = [";
    std::string lines = entries.empty() ? "" : "\n";
    for (const std::string& entry : entries) {
      lines += "    \"" + escaped(entry) + "\",\n";
    }
    text = replaced(text, opening, opening + lines);
  };
  fill("PRELOADS", from_site(hook.preloads, python));
  fill("TRIGGERS", hook.triggers);
  fill("SETTINGS", settings);
  fill("TOOL_FOLDERS", from_site(hook.tool_directories, python));
  fill("HIDDEN", hook.hidden);
  return text;
}

Hook active_hook(Explorer& explorer) {
  const Hook hook =
      explorer.world().tried_hook ? *explorer.world().tried_hook : read_hook(explorer);
  const bool is_whole =
      std::ranges::all_of(hook.preloads,
                          [&](const std::string& each) { return explorer.is_file(each); }) &&
      std::ranges::all_of(hook.tool_directories,
                          [&](const std::string& each) { return explorer.is_directory(each); });
  return is_whole ? hook : Hook();
}

HookReplay::HookReplay(Process& process)
    : process_(process), hook_(active_hook(process.explorer())) {
  Variables& variables = process.variables();
  for (const auto& [name, when, value] : hook_.settings) {
    if (optional_value(variables, name) == when) {
      change_variable(variables, name, value);
    }
  }
  for (const std::string& directory : hook_.tool_directories) {
    variables["PATH"] = directory + ":" + process.variable("PATH");
  }
  for (const std::string& directory : hook_.hidden) {
    process.modules().remove(directory);
  }
}

void HookReplay::before_import(const std::string& module) {
  if (!has(hook_.triggers, module)) {
    return;
  }
  process_.attribute_to(std::string(kHookModule), {}, Phase::import);
  for (const std::string& path : std::exchange(hook_.preloads, {})) {
    if (!process_.open_with_ctypes(path)) {
      break;
    }
  }
}

}  // namespace gpuwhy::replay
