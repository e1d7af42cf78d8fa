// The reports of several machines, with those that agree put together.
#pragma once

#include "report/page.hpp"
#include "report/profile.hpp"

namespace gpuwhy::report {

struct NodeGroup {
  std::vector<std::string> names;
  std::vector<const Report*> reports;
  Profile profile;
};

struct Cluster {
  std::vector<NodeGroup> groups;  // The odd one out first, and the largest last.
  std::vector<std::pair<std::string, std::string>> silent;  // Each with the cause.

  void add(const std::string& name, const Report& report);
  [[nodiscard]] Verdict verdict() const;
};

// Who agrees, who differs and how, and who gave no answer.
void write_overview(Page& page, const Cluster& cluster);
std::string headline_of(const Cluster& cluster);

std::string as_text(const Cluster& cluster, Terminal terminal);
std::string as_json(const Cluster& cluster);

}  // namespace gpuwhy::report
