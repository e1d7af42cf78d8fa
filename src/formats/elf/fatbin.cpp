#include "formats/elf/fatbin.hpp"

#include <array>

#include "formats/elf/bytes.hpp"
#include "util/text.hpp"

namespace gpuwhy {
namespace {

constexpr uint32_t kFatbinMagic = 0xBA55ED50;
constexpr uint16_t kPtx = 1;
constexpr uint16_t kCubin = 2;
constexpr uint64_t kZstd = 0x8000;
constexpr uint64_t kExactTarget = 0x100000;
constexpr uint64_t kFamilyTarget = 0x200000;
constexpr size_t kSample = 48;
constexpr size_t kMostContainers = 20000;
constexpr size_t kMostFatbinEntries = 200;
constexpr uint64_t kLargestPart = uint64_t{1} << 40;

struct ContainerHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_size;
  uint64_t size;
};

struct EntryHeader {
  uint16_t kind;
  uint16_t version;
  uint32_t header_size;
  uint64_t size;
  std::array<uint32_t, 2> compressed;
  uint16_t code_minor;
  uint16_t code_major;
  uint32_t number;
  uint64_t name;
  uint64_t flags;
};

template <typename Header>
std::optional<Header> header_at(const SectionReader& read, uint64_t offset) {
  const auto header = read_record<Header>(read(offset, sizeof(Header)), 0);
  return header && header->header_size >= sizeof(Header) && header->size < kLargestPart
             ? header
             : std::nullopt;
}

GpuCodeGroup container_between(const SectionReader& read, uint64_t at, uint64_t end) {
  GpuCodeGroup container{{}, 1};
  for (size_t count = 0; at < end && count < kMostFatbinEntries; ++count) {
    const auto entry = header_at<EntryHeader>(read, at);
    if (!entry) {
      break;
    }
    GpuTarget target{static_cast<int>(entry->number & 0xFFFFU), GpuTarget::Reach::usual, {}};
    if ((entry->flags & (kExactTarget | kFamilyTarget)) != 0) {
      target.reach =
          (entry->flags & kExactTarget) != 0 ? GpuTarget::Reach::exact : GpuTarget::Reach::family;
    }
    if (entry->kind == kPtx) {
      target.ptx = Version{entry->code_major, entry->code_minor};
    }
    if (entry->kind == kPtx || entry->kind == kCubin) {
      add_once(container.targets, target);
      container.has_zstd = container.has_zstd || (entry->flags & kZstd) != 0;
    }
    at += entry->header_size + entry->size;
  }
  return container;
}

}  // namespace

// A cubin also runs on later GPUs of its major, and PTX on all later ones. But a Jetson shares
// cubins with no other GPU: see DEVICE_REQUIREMENT in PyTorch's torch/cuda/__init__.py.
bool GpuTarget::runs_on(const Version& capability, const std::optional<Version>& cuda) const {
  const auto is_jetson = [&](int each) {
    return each == 53 || each == 62 || each == 101 ||
           ((each == 72 || each == 87) && cuda < Version{13, 2});
  };
  const int gpu = capability.part(0) * 10 + capability.part(1);
  // CUDA 13 renamed Thor.
  if (gpu == number || (std::min(gpu, number) == 101 && std::max(gpu, number) == 110)) {
    return true;
  }
  if (reach == Reach::exact || gpu < number) {
    return false;
  }
  return (ptx && reach == Reach::usual) ||
         (gpu / 10 == number / 10 && !is_jetson(gpu) && !is_jetson(number));
}

std::string GpuTarget::name() const {
  constexpr std::array kSuffixes{"", "a", "f"};
  return (ptx ? "compute_" : "sm_") + std::to_string(number) +
         kSuffixes.at(static_cast<size_t>(reach));
}

GpuCode read_fatbin(const SectionReader& read) {
  std::vector<std::pair<uint64_t, uint64_t>> containers;
  for (uint64_t at = 0; containers.size() < kMostContainers;) {
    const auto header = header_at<ContainerHeader>(read, at);
    if (!header || header->magic != kFatbinMagic) {
      break;
    }
    containers.emplace_back(at + header->header_size, at + header->header_size + header->size);
    at = (containers.back().second + 7) & ~uint64_t{7};
  }
  GpuCode code;
  for (size_t index = 0; index < containers.size(); index += containers.size() / kSample + 1) {
    const GpuCodeGroup next =
        container_between(read, containers[index].first, containers[index].second);
    if (GpuCodeGroup* group = find_where(code, [&](const GpuCodeGroup& each) {
          return each.targets == next.targets && each.has_zstd == next.has_zstd;
        })) {
      ++group->count;
    } else if (!next.targets.empty()) {
      code.push_back(next);
    }
  }
  return code;
}

GpuTarget parse_gpu_target(std::string_view name) {
  GpuTarget target;
  const std::string_view kind = before(name, ":");
  target.number = Version::parse(after(kind, "_")).value_or(Version()).part(0);
  target.reach = kind.ends_with('a') ? GpuTarget::Reach::exact : target.reach;
  target.reach = kind.ends_with('f') ? GpuTarget::Reach::family : target.reach;
  if (kind.starts_with("compute")) {
    target.ptx = Version::parse(after(name, ":")).value_or(Version());
  }
  return target;
}

}  // namespace gpuwhy
