// Executes one thread of straight-line PTX, as NVIDIA's PTX ISA defines each instruction. It knows
// those of data/threefry.ptx, and needs nothing but libc.
#pragma once

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace stand_in {

class PtxThread {
 public:
  // False where the text holds an instruction or an operand that is not known here.
  bool run(const char* text, void* const* parameters, unsigned thread) {
    place("%tid.x") = thread;
    const char* body = std::strchr(text, '{');
    for (const char* at = text; (at = std::strstr(at, ".param .u64")) != nullptr && at < body;
         ++at) {
      Word name{};
      std::sscanf(at, ".param .u64 %31[a-z_]", name.data());
      place(name.data()) = reinterpret_cast<uintptr_t>(*parameters++);
    }
    for (const char* at = body + 1; understood_; at += std::strcspn(at, ";") + 1) {
      const Words words = split(at = after_comments(at));
      if (is(words[0], "ret")) {
        return true;
      }
      if (!is(words[0], ".reg")) {
        execute(words);
      }
    }
    return false;
  }

 private:
  using Word = std::array<char, 32>;
  using Words = std::array<Word, 5>;
  struct Register {
    Word name;
    uint64_t value;
  };

  static bool is(const Word& word, const char* text) { return std::strcmp(word.data(), text) == 0; }

  static const char* after_comments(const char* at) {
    at += std::strspn(at, " \n");
    return std::strncmp(at, "//", 2) == 0 ? after_comments(at + std::strcspn(at, "\n")) : at;
  }

  static Words split(const char* at) {
    Words words{};
    std::sscanf(at, "%31[^ ;] %31[^,;], %31[^,;], %31[^,;], %31[^,;]", words[0].data(),
                words[1].data(), words[2].data(), words[3].data(), words[4].data());
    return words;
  }

  uint64_t& place(const char* name, bool must_exist = false) {
    for (Register& each : registers_) {
      if (is(each.name, "")) {
        understood_ = understood_ && !must_exist;
        std::snprintf(each.name.data(), each.name.size(), "%s", name);
      }
      if (is(each.name, name)) {
        return each.value;
      }
    }
    std::abort();
  }

  uint64_t value(const Word& word) {
    return word[0] == '%' ? place(word.data(), true) : std::strtoull(word.data(), nullptr, 0);
  }

  uint64_t low(const Word& word) { return value(word) & UINT32_MAX; }

  // "[name]" or "[name+offset]".
  template <typename Value>
  Value& memory(const Word& word) {
    Word name{};
    unsigned offset = 0;
    std::sscanf(word.data(), "[%31[^]+]+%u", name.data(), &offset);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the stand-in's device memory is the host's.
    return *reinterpret_cast<Value*>(place(name.data(), true) + offset);
  }

  void execute(const Words& words) {
    const auto& [operation, target, a, b, c] = words;
    if (is(operation, "st.global.u32")) {
      memory<uint32_t>(target) = static_cast<uint32_t>(value(a));
      return;
    }
    uint64_t result = 0;
    if (is(operation, "mov.u32") || is(operation, "cvta.to.global.u64")) {
      result = value(a);
    } else if (is(operation, "ld.param.u64")) {
      result = memory<uint64_t>(a);
    } else if (is(operation, "ld.global.u32")) {
      result = memory<uint32_t>(a);
    } else if (is(operation, "add.u32")) {
      result = (low(a) + low(b)) & UINT32_MAX;
    } else if (is(operation, "add.u64")) {
      result = value(a) + value(b);
    } else if (is(operation, "mul.wide.u32")) {
      result = low(a) * low(b);
    } else if (is(operation, "xor.b32")) {
      result = low(a) ^ low(b);
    } else if (is(operation, "shf.l.wrap.b32")) {
      result = (low(b) << 32 | low(a)) << (low(c) & 31) >> 32;
    } else {
      understood_ = false;
    }
    place(target.data()) = result;
  }

  std::array<Register, 32> registers_{};
  bool understood_ = true;
};

}  // namespace stand_in
