// Which cards CUDA shows, and in what order: CUDA C++ Programming Guide, "CUDA Environment
// Variables".
#pragma once

#include <algorithm>
#include <numeric>

#include "settings.hpp"

namespace stand_in {

struct VisibleCards {
  std::array<int, 64> cards{};
  int count = 0;
  bool has_repeat = false;

  // An entry that names no card ends the list. A card's UUID starts with its number on the bus.
  static VisibleCards now() {
    VisibleCards all;
    all.count = std::min(card_count(), static_cast<int>(all.cards.size()));
    std::iota(all.cards.begin(), all.cards.end(), 0);
    if (std::strcmp(text("CUDA_DEVICE_ORDER", ""), "PCI_BUS_ID") != 0 && all.count > 0) {
      int* fastest =
          std::ranges::max_element(all.cards.data(), all.cards.data() + all.count, {}, capability);
      std::rotate(all.cards.data(), fastest, fastest + 1);
    }
    const char* entry = std::getenv("CUDA_VISIBLE_DEVICES");
    if (entry == nullptr) {
      return all;
    }
    VisibleCards chosen;
    for (; entry != nullptr; entry = std::strchr(entry + 1, ',')) {
      entry += std::strspn(entry, ", ");
      const bool is_uuid =
          std::strncmp(entry, "GPU-", 4) == 0 || std::strncmp(entry, "MIG-", 4) == 0;
      char* end = nullptr;
      const long index = is_uuid ? std::max(entry[4] - '0', 0) % std::max(all.count, 1)
                                 : std::strtol(entry, &end, 10);
      if (end == entry || index < 0 || index >= all.count) {
        break;
      }
      const int card = is_uuid ? static_cast<int>(index) : all.cards[static_cast<size_t>(index)];
      if (std::count(chosen.cards.data(), chosen.cards.data() + chosen.count, card) > 0) {
        return {{}, 0, true};
      }
      chosen.cards[static_cast<size_t>(chosen.count++)] = card;
    }
    return chosen;
  }
};

}  // namespace stand_in
