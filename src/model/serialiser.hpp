// A World as a versioned file, to be posted and read elsewhere. docs/schema/snapshot.json is its
// contract: a later release adds fields, and reads every earlier format.
#pragma once

#include <functional>

#include "model/world.hpp"
#include "util/result.hpp"

namespace gpuwhy {

inline constexpr int kSnapshotFormat = 1;

struct Snapshot {
  World world;
  std::vector<std::string> imports;  // The --imports that it was taken with.
};

using Rewrite = std::function<std::string(const std::string&)>;

// Every text and every key passes through `rewrite`.
std::string write_snapshot(Snapshot snapshot, const Rewrite& rewrite);
// The text is untrusted. A failure completes "cannot read FILE: ...".
Result<Snapshot> read_snapshot(std::string_view text);

// The same members without a checksum, for the tests' recordings and for what --on sends back.
// Every member may be absent, so a new fact leaves an old file valid.
std::string serialise(World world);
Result<World> deserialise(std::string_view text);

}  // namespace gpuwhy
