#include "logs/readings.hpp"

#include <re2/re2.h>

#include "logs/remedies.hpp"
#include "util/text.hpp"
#include "util/toml.hpp"

namespace gpuwhy::logs {
namespace {

std::vector<Reading> read_readings(std::string_view path) {
  using namespace toml_nodes;
  const toml::table table = data_table(path);
  std::vector<Reading> all;
  for (const Node entry : elements(table["reading"])) {
    std::string expression = join(texts(entry["matches"]), "|");
    for (const auto& [name, meant] : members(table["terms"])) {
      expression = replaced(expression, "{" + name + "}", "(?:" + text(meant) + ")");
    }
    Reading& reading = all.emplace_back(Reading{std::make_shared<RE2>(expression, RE2::Latin1),
                                                texts(entry["where"]),
                                                texts(entry["needs"]),
                                                {{}, text(entry["message"])}});
    reading.claim.remedies = texts(entry["remedies"]);
    for (const std::string& cause : texts(entry["causes"])) {
      reading.claim.causes.push_back(code_named(cause).value());
    }
  }
  return all;
}

// A name may stand in several alternatives of one expression.
std::optional<Variables> captures_in(const std::string& line, const RE2& expression) {
  std::vector<re2::StringPiece> groups(static_cast<size_t>(expression.NumberOfCapturingGroups()) +
                                       1);
  if (!expression.Match(line, 0, line.size(), RE2::UNANCHORED, groups.data(),
                        static_cast<int>(groups.size()))) {
    return std::nullopt;
  }
  Variables values;
  for (const auto& [index, name] : expression.CapturingGroupNames()) {
    if (const re2::StringPiece group = groups[static_cast<size_t>(index)]; !group.empty()) {
      values[name] = {group.data(), group.size()};
    }
  }
  return values;
}

}  // namespace

const std::vector<Reading>& readings(const std::string& table) {
  static Table<std::vector<Reading>> tables;
  const auto [found, is_new] = tables.try_emplace(table);
  if (is_new) {
    found->second = read_readings("data/readings/" + table + ".toml");
  }
  return found->second;
}

const Claim* read_error(const Log& log, const std::string& table, const std::string& line,
                        const std::vector<std::string>& where, Match& match) {
  for (const Reading& reading : readings(table)) {
    const bool is_here = reading.where.empty() ||
                         std::ranges::find_first_of(reading.where, where) != reading.where.end();
    auto values = is_here ? captures_in(line, *reading.expression) : std::nullopt;
    if (!values) {
      continue;
    }
    values->insert(match.values.begin(), match.values.end());
    add_package_values(log, *values);
    if (std::ranges::all_of(reading.needs, [&](const std::string& name) {
          return values->contains(name) || log.settings().contains(name);
        })) {
      match.values = std::move(*values);
      return &reading.claim;
    }
  }
  return nullptr;
}

}  // namespace gpuwhy::logs
