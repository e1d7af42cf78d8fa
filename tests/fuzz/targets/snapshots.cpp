// Snapshots, and the Worlds that other nodes send, from their text to the report on their replay.
//
// Few changes of a snapshot's bytes leave it JSON, and none its checksum. So an input is also read
// as edits: the name of a recording, and then lines of "WAY VALUE".
#include <map>

#include <fmt/format.h>
#include <zlib.h>
#include <nlohmann/json.hpp>

#include "../target.hpp"
#include "formats/logs/decoder.hpp"
#include "model/serialiser.hpp"
#include "repair/repair.hpp"
#include "replay/replay.hpp"
#include "report/json.hpp"
#include "report/text.hpp"
#include "rules/diagnose.hpp"
#include "system/files.hpp"
#include "util/text.hpp"

namespace gpuwhy {
namespace {

using Json = nlohmann::json;

std::string compact(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

std::string sealed(const Json& json) {
  const std::string text = compact(json);
  const auto sum =
      crc32(0, reinterpret_cast<const Bytef*>(text.data()), static_cast<uInt>(text.size()));
  return fmt::format(R"({{"checksum": "{:08x}", {})", sum, text.substr(1));
}

// Null where there is no such recording.
const Json* recording_as_snapshot(const std::string& name) {
  static std::map<std::string, Json> known;
  const std::string path = GPUWHY_RECORDINGS "/" + name + ".json.gz";
  if (!known.contains(name) && !contains(name, "/") && system::is_file(path)) {
    std::string text;
    LogDecoder decoder([&](std::string_view piece) { text += piece; });
    decoder.feed(system::read_file(path).value());
    const Json recording = Json::parse(text);
    const Snapshot snapshot{deserialise(compact(recording.at("world"))).value(),
                            words(recording.value("imports", ""), ",")};
    known[name] = Json::parse(write_snapshot(snapshot, std::identity()));
    known[name].erase("checksum");
    require(read_snapshot(sealed(known[name])).has_value(), "a recording reads as a snapshot");
  }
  return known.contains(name) ? &known[name] : nullptr;
}

// The digits of `way` choose a member at each level. An empty value removes it, "=" makes it a copy
// of its first sibling, and "+" appends to a string.
void edit(Json& json, std::string_view way, std::string_view value) {
  const auto choice = static_cast<uint8_t>(way.front() - '0') % json.size();
  const auto member = std::next(json.begin(), static_cast<std::ptrdiff_t>(choice));
  if (way.size() > 1 && member->is_structured() && !member->empty()) {
    edit(*member, way.substr(1), value);
  } else if (value.empty()) {
    json.erase(member);
  } else if (value == "=") {
    *member = json.front();
  } else if (value.starts_with('+') && member->is_string()) {
    member->get_ref<std::string&>() += value.substr(1);
  } else {
    *member = Json::accept(value) ? Json::parse(value) : Json(value);
  }
}

void replay(World& world, const std::vector<std::string>& imports) {
  Explorer explorer(world, nullptr);
  const auto outcomes = replay::predict(explorer, imports);
  if (!outcomes) {
    return;
  }
  Diagnosis diagnosis = rules::diagnose(world, *outcomes);
  const report::Report report{world, *outcomes, diagnosis, true};
  require(!contains(report::as_text(report, {80}), "\x1b"), "a report has no escape sequence");
  report::as_json(report);
}

void read_and_replay(std::string_view text) {
  if (Result<Snapshot> snapshot = read_snapshot(text)) {
    replay(snapshot->world, snapshot->imports);
  }
}

}  // namespace

void fuzz(std::string_view input) {
  read_and_replay(input);
  deserialise(input);
  const Json* recording = recording_as_snapshot(std::string(before(input, "\n")));
  if (recording == nullptr) {
    return;
  }
  Json json = *recording;
  for (const std::string& line : lines(after(input, "\n"))) {
    if (!line.starts_with(' ') && !json.empty()) {
      edit(json, before(line, " "), after(line, " "));
    }
  }
  read_and_replay(sealed(json));
}

}  // namespace gpuwhy
