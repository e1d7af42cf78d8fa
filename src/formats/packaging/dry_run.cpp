#include "formats/packaging/dry_run.hpp"

#include <nlohmann/json.hpp>

#include "formats/packaging/metadata.hpp"
#include "util/json_text.hpp"
#include "util/text.hpp"

namespace gpuwhy {
namespace {

// A package that goes and comes again is one move.
void add_move(std::vector<Move>& moves, Move move) {
  Move* earlier = find_where(moves, [&](const Move& each) { return each.name == move.name; });
  if (earlier == nullptr) {
    moves.push_back(std::move(move));
  } else if (!move.version.empty()) {
    *earlier = std::move(move);
  }
}

template <typename Read>
Result<std::vector<Move>> moves_in_json(std::string_view report, Read read) {
  constexpr size_t kDeepest = 64;
  if (json_is_deeper_than(report, kDeepest)) {
    return failure("its report is nested too deeply");
  }
  std::vector<Move> moves;
  try {
    read(nlohmann::json::parse(report), moves);
  } catch (const nlohmann::json::exception& error) {
    return failure(std::string("its report cannot be read: ") + error.what());
  }
  return moves;
}

}  // namespace

std::vector<Move> moves_by_uv(std::string_view text) {
  std::vector<Move> moves;
  for (const std::string& line : lines(text)) {
    const std::vector<std::string> fields = words(line);
    if (fields.size() > 1 && has(words("+ - ~"), fields[0]) && contains(fields[1], "==")) {
      add_move(moves, {normal_package_name(before(fields[1], "==")),
                       std::string(fields[0] == "-" ? "" : after(fields[1], "=="))});
    }
  }
  return moves;
}

Result<std::vector<Move>> moves_by_pip(std::string_view report) {
  return moves_in_json(report, [](const nlohmann::json& json, std::vector<Move>& moves) {
    for (const nlohmann::json& each : json.at("install")) {
      const nlohmann::json& metadata = each.at("metadata");
      add_move(moves, {normal_package_name(metadata.at("name").get<std::string>()),
                       metadata.at("version").get<std::string>()});
    }
  });
}

Result<std::vector<Move>> moves_by_conda(std::string_view report) {
  return moves_in_json(report, [](const nlohmann::json& json, std::vector<Move>& moves) {
    const nlohmann::json actions = json.value("actions", nlohmann::json::object());
    for (const nlohmann::json& each : actions.value("UNLINK", nlohmann::json::array())) {
      add_move(moves, {each.at("name").get<std::string>(), "", true});
    }
    for (const nlohmann::json& each : actions.value("LINK", nlohmann::json::array())) {
      add_move(moves, {each.at("name").get<std::string>(), each.at("version").get<std::string>(),
                       true, each.at("build_string").get<std::string>()});
    }
  });
}

}  // namespace gpuwhy
