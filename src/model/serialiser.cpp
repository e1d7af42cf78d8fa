#include "model/serialiser.hpp"

#include <limits>
#include <stdexcept>

#include <fmt/format.h>
#include <zlib.h>
#include <nlohmann/json.hpp>

#include "model/serialised_fields.hpp"
#include "util/embedded.hpp"
#include "util/json_text.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace gpuwhy {
namespace {

using Json = nlohmann::json;
using snapshot_fields::fields;
using snapshot_fields::names_of;

// Most texts are paths in the environment, and start with "$site" or "$prefix" in its place.
using Directories = std::vector<std::pair<std::string, std::string>>;

// A snapshot is packed, to be small enough to post. A plain World has its texts and keys as they
// are.
struct Layout {
  bool is_packed = false;
  Directories directories{};
};

template <typename Value>
concept Optional = requires(Value value) {
  value.has_value();
};
template <typename Value>
concept Mapping = requires {
  typename Value::mapped_type;
};
template <typename Value>
concept List = requires(Value value) {
  value.emplace_back();
};

// False, zero and empty fields are left out.
template <typename Value>
bool is_blank(const Value& value) {
  if constexpr (Optional<Value>) {
    return !value;
  } else if constexpr (std::is_scalar_v<Value>) {
    return value == Value();
  } else if constexpr (requires { value.empty(); }) {
    return value.empty();
  } else {
    return false;
  }
}

struct Writer {
  const Rewrite& rewrite;
  const Layout& layout;
  Json object = Json::object();

  template <typename Value>
  Writer& operator()(const char* name, Value& value) {
    if (!is_blank(value)) {
      object[name] = json_of(value);
    }
    return *this;
  }

  template <typename Value>
  void questions(const char* name, Table<Value>& table) {
    if (!layout.is_packed) {
      (*this)(name, table);
      return;
    }
    for (auto& [key, value] : table) {
      object[name][text_of(std::string(before(key, "\n")))]
            [text_of(std::string(after(key, "\n")))] = json_of(value);
    }
  }

  [[nodiscard]] std::string text_of(const std::string& original) const {
    const std::string text = rewrite(original);
    for (const auto& [name, path] : layout.directories) {
      if (text.starts_with(path)) {
        return "$" + name + text.substr(path.size());
      }
    }
    return layout.is_packed && text.starts_with('$') ? "$" + text : text;
  }

  template <typename Value>
  Json json_of(Value& value) const {
    if constexpr (std::is_same_v<Value, std::string>) {
      return text_of(value);
    } else if constexpr (std::is_same_v<Value, Version>) {
      return value.text();
    } else if constexpr (std::is_enum_v<Value>) {
      return names_of(value).at(static_cast<size_t>(value));
    } else if constexpr (std::is_scalar_v<Value>) {
      return value;
    } else if constexpr (Optional<Value>) {
      return json_of(*value);
    } else if constexpr (Mapping<Value>) {
      Json entries = Json::object();
      for (auto& [key, each] : value) {
        entries[text_of(key)] = json_of(each);
      }
      return entries;
    } else if constexpr (List<Value>) {
      Json elements = Json::array();
      for (auto& each : value) {
        elements.push_back(json_of(each));
      }
      return elements;
    } else {
      Writer inner{rewrite, layout};
      fields(inner, value);
      return std::move(inner.object);
    }
  }
};

struct Malformed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Reader {
  const Layout& layout;
  size_t& room;  // For the texts, once their directories are written out.
  const Json& object;
  std::string place{};

  template <typename Value>
  Reader& operator()(const char* name, Value& value) {
    value = Value();
    if (const auto found = object.find(name); found != object.end() && !found->is_null()) {
      Reader{layout, room, *found, place + "/" + name}.read(value);
    }
    return *this;
  }

  template <typename Value>
  void questions(const char* name, Table<Value>& table) {
    if (!layout.is_packed) {
      (*this)(name, table);
      return;
    }
    Table<Table<Value>> by_path;
    (*this)(name, by_path);
    for (auto& [path, answers] : by_path) {
      for (auto& [question, answer] : answers) {
        table[question.empty() ? path : spend(path + "\n" + question)] = std::move(answer);
      }
    }
  }

  void expect(bool holds, const char* what) const {
    if (!holds) {
      throw Malformed(place + " is not " + what);
    }
  }

  [[nodiscard]] std::string spend(std::string text) const {
    expect(text.size() <= room, "of a sane size");
    room -= text.size();
    return text;
  }

  [[nodiscard]] std::string text_of(const std::string& text) const {
    for (const auto& [name, path] : layout.directories) {
      if (text.starts_with("$" + name)) {
        return spend(path + text.substr(name.size() + 1));
      }
    }
    return layout.is_packed && text.starts_with('$') ? text.substr(1) : text;
  }

  [[nodiscard]] const std::string& text() const {
    expect(object.is_string(), "a string");
    return object.get_ref<const std::string&>();
  }

  void read(std::string& value) const { value = text_of(text()); }

  void read(Version& value) const {
    const auto version = Version::parse(text());
    expect(version || text().empty(), "a version");
    value = version.value_or(Version());
  }

  void read(bool& value) const {
    expect(object.is_boolean(), "true or false");
    value = object.get<bool>();
  }

  template <typename Value>
  void read(Value& value) const {
    if constexpr (std::is_enum_v<Value>) {
      const auto names = names_of(value);
      // The recordings of release 0.1 have numbers.
      const auto index =
          !layout.is_packed && object.is_number_unsigned()
              ? object.get<size_t>()
              : static_cast<size_t>(std::ranges::find(names, text()) - names.begin());
      expect(index < names.size() && *names.at(index) != '\0', "one of the known words");
      value = static_cast<Value>(index);
    } else if constexpr (std::is_scalar_v<Value>) {
      expect(object.is_number_integer() && object >= std::numeric_limits<Value>::min() &&
                 object <= std::numeric_limits<Value>::max() / 2,
             "a whole number in range");
      value = object.get<Value>();
    } else if constexpr (Optional<Value>) {
      read(value.emplace());
    } else if constexpr (List<Value>) {
      expect(object.is_array(), "a list");
      for (const Json& each : object) {
        Reader{layout, room, each, place}.read(value.emplace_back());
      }
    } else if constexpr (Mapping<Value>) {
      expect(object.is_object(), "an object");
      for (auto each = object.begin(); each != object.end(); ++each) {
        Reader{layout, room, *each, place}.read(value[text_of(each.key())]);
      }
    } else {
      expect(object.is_object(), "an object");
      Reader inner = *this;
      fields(inner, value);
    }
  }
};

void migrate(World& world) {
  if (!world.start_ups) {
    world.start_ups = embedded::list("data/snapshots.toml", "first_start_ups");
  }
}

std::string compact(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

// Of the content, so that a file which was only laid out anew still passes.
std::string checksum_of(const Json& json) {
  const std::string text = compact(json);
  return fmt::format("{:08x}", crc32(0, reinterpret_cast<const Bytef*>(text.data()),
                                     static_cast<uInt>(text.size())));
}

Result<Json> parse(std::string_view text) {
  if (!trimmed(text).starts_with('{')) {
    return failure(text.empty() ? "it is empty"
                                : "it is not a snapshot, which `gpuwhy snapshot` writes as JSON");
  }
  if (json_is_deeper_than(text, limits::kSnapshotDepth)) {
    return failure("it is damaged: it is nested too deeply");
  }
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    return failure(error.byte > text.size()
                       ? "it is cut short. Attach a snapshot as a file; it is too long to paste"
                       : fmt::format("it is damaged: its JSON breaks at byte {}", error.byte));
  } catch (const Json::exception&) {
    return failure("it is damaged: a number in it is out of range");
  }
}

Result<Snapshot> read_content(Json& json) {
  const Json format = json.value("snapshot", Json());
  if (!format.is_number_integer() || format < 1) {
    return failure(json.contains("verdict")
                       ? "it is a report, and not a snapshot. `gpuwhy snapshot` writes one"
                       : "it is not a snapshot. `gpuwhy snapshot` writes one");
  }
  if (format > kSnapshotFormat) {
    return failure(fmt::format("it has format {}, and this gpuwhy reads up to {}. Update gpuwhy",
                               format.dump(), kSnapshotFormat));
  }
  const Json checksum = json.value("checksum", Json());
  json.erase("checksum");
  if (checksum != checksum_of(json)) {
    return failure(
        "it has been edited, so a replay of it would prove nothing. To keep a word out of a "
        "snapshot, take it again with --hide WORD");
  }
  size_t room = 8 * limits::kSnapshot;
  Directories directories;
  for (const char* name : {"site", "prefix"}) {
    if (const Json path = json.value(std::string(name) + "_folder", Json()); path.is_string()) {
      directories.emplace_back(name, path.get<std::string>());
    }
  }
  Snapshot snapshot;
  Reader{{true, directories}, room, json}.read(snapshot);
  migrate(snapshot.world);
  if (snapshot.world.python.executable.empty()) {
    throw Malformed("/python/executable is missing");
  }
  for (const auto& [path, code] : snapshot.world.facts.gpu_code) {
    if (std::ranges::any_of(code, [](const GpuCodeGroup& each) { return each.targets.empty(); })) {
      throw Malformed("/facts/gpu_code/targets is missing");
    }
  }
  // A name that was replaced may belong in another place.
  for (auto& [directory, names] : snapshot.world.facts.listings) {
    std::ranges::sort(names);
  }
  return snapshot;
}

}  // namespace

std::string write_snapshot(Snapshot snapshot, const Rewrite& rewrite) {
  const Interpreter& python = snapshot.world.python;
  Directories directories{{"site", rewrite(python.own_site())}, {"prefix", rewrite(python.prefix)}};
  std::erase_if(directories,
                [](const auto& each) { return each.second.size() <= each.first.size(); });
  Json json = Writer{rewrite, {true, directories}}.json_of(snapshot);
  for (const auto& [name, path] : directories) {
    json[name + "_folder"] = path;
  }
  json["snapshot"] = kSnapshotFormat;
  json["version"] = GPUWHY_VERSION;
  // Bytes that are not UTF-8 are replaced on the way out, and the sum is of what a reader gets.
  json = Json::parse(compact(json));
  json["checksum"] = checksum_of(json);
  // A line for each field, with the short ones first, for whoever looks before posting.
  std::vector<std::string> entries;
  for (auto each = json.begin(); each != json.end(); ++each) {
    entries.push_back(fmt::format("\"{}\": {}", each.key(), compact(*each)));
  }
  std::ranges::stable_sort(entries, {}, &std::string::size);
  return "{" + join(entries, ",\n ") + "}\n";
}

std::string serialise(World world) { return compact(Writer{std::identity(), {}}.json_of(world)); }

Result<World> deserialise(std::string_view text) {
  try {
    return parse(text).map([](const Json& json) {
      World world;
      size_t room = SIZE_MAX;
      Reader{{}, room, json}.read(world);
      migrate(world);
      return world;
    });
  } catch (const Malformed& error) {
    return failure(error.what());
  }
}

Result<Snapshot> read_snapshot(std::string_view text) {
  try {
    auto json = parse(text);
    return json ? read_content(*json) : failure(json.error());
  } catch (const Malformed& error) {
    return failure(std::string("it is damaged: ") + error.what());
  }
}

}  // namespace gpuwhy
