// The LD_AUDIT library of `trace`. The loader calls it for each search and each load, under its own
// lock, and it changes none of them. It links no libc, as a second one would use up the static TLS
// that the frameworks need, and keeps no descriptor open, as the program may close or count those.
#include <array>
#include <cstdint>

#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "system/trace_record.hpp"

namespace {

using gpuwhy::system::Record;
using Path = std::array<char, 4096>;
using Digits = std::array<char, 24>;

Path trace_file;  // A copy, since a program may overwrite its environment.
Path scratch;
long process = 0;
long objects = 0;
bool is_exiting = false;

long raw_syscall(long number, long first = 0, const void* second = nullptr, long third = 0,
                 long fourth = 0) {
#if defined(__x86_64__)
  register long r10 asm("r10") = fourth;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(first), "S"(second), "d"(third), "r"(r10)
               : "rcx", "r11", "memory");
  return number;
#elif defined(__aarch64__)
  register long x8 asm("x8") = number;
  register long x0 asm("x0") = first;
  register const void* x1 asm("x1") = second;
  register long x2 asm("x2") = third;
  register long x3 asm("x3") = fourth;
  asm volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
  return x0;
#else
#error "NVIDIA's libraries exist for x86-64 and aarch64 only"
#endif
}

size_t length(const char* text) {
  size_t count = 0;
  while (text[count] != '\0') {
    ++count;
  }
  return count;
}

// What follows `start` in `text`, or null.
const char* after_prefix(const char* text, const char* start) {
  for (; *start != '\0'; ++text, ++start) {
    if (*text != *start) {
      return nullptr;
    }
  }
  return text;
}

const char* decimal(long number, Digits& digits) {
  char* at = &digits.back();
  *at = '\0';
  do {
    *--at = static_cast<char>('0' + number % 10);
  } while ((number /= 10) > 0);
  return at;
}

iovec field(const char* text) { return {const_cast<char*>(text), length(text) + 1}; }

// One write, so that the records of processes do not mix.
void append(Record kind, long number, const char* text, const char* before_text = "") {
  const long file = raw_syscall(SYS_openat, AT_FDCWD, trace_file.data(),
                                O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) {
    return;
  }
  const std::array<char, 2> letter{static_cast<char>(kind), '\0'};
  Digits first;
  Digits second;
  const std::array<iovec, 5> fields{
      field(letter.data()), field(decimal(process, first)), field(decimal(number, second)),
      iovec{const_cast<char*>(before_text), length(before_text)}, field(text)};
  raw_syscall(SYS_writev, file, fields.data(), fields.size());
  raw_syscall(SYS_close, file);
}

// A fork shows only when the child first calls the loader.
void record(Record kind, long number, const char* text, const char* before_text = "") {
  if (const long original = process; (process = raw_syscall(SYS_getpid)) != original) {
    Digits digits;
    append(Record::fork, original, decimal(objects, digits));
  }
  append(kind, number, text, before_text);
}

// With a slash at its end.
const char* working_directory() {
  const long size =
      raw_syscall(SYS_getcwd, reinterpret_cast<long>(scratch.data()),
                  reinterpret_cast<void*>(scratch.size() - 1));  // NOLINT(*-int-to-ptr)
  const auto end = static_cast<size_t>(size > 0 ? size - 1 : 0);
  scratch[end] = '/';
  scratch[end + 1] = '\0';
  return scratch.data();
}

const char* executable() {
  const long size = raw_syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe",
                                reinterpret_cast<long>(scratch.data()), scratch.size() - 1);
  scratch[static_cast<size_t>(size > 0 ? size : 0)] = '\0';
  return scratch.data();
}

bool is_named(const char* path, const char* start) {
  const char* name = path + length(path);
  while (name != path && name[-1] != '/') {
    --name;
  }
  return after_prefix(name, start) != nullptr;
}

void describe_launch(char** arguments, char** variables) {
  record(Record::directory, 0, working_directory());
  for (; *arguments != nullptr; ++arguments) {
    record(Record::argument, 0, *arguments);
  }
  for (; *variables != nullptr; ++variables) {
    for (const char* start : gpuwhy::system::kTracedVariables) {
      if (after_prefix(*variables, start) != nullptr) {
        record(Record::variable, 0, *variables);
      }
    }
  }
}

// glibc gives constructors the arguments of main, and the auxiliary vector follows the environment.
__attribute__((constructor)) void start(int /*count*/, char** arguments, char** variables) {
  char** end = variables;
  for (; *end != nullptr; ++end) {
    const char* rest = after_prefix(*end, gpuwhy::system::kTraceVariable);
    if (rest != nullptr && *rest == '=' && length(rest) < trace_file.size()) {
      for (char* to = trace_file.data(); (*to = *++rest) != '\0'; ++to) {
      }
    }
  }
  const char* program = "";
  for (auto* entry = reinterpret_cast<Elf64_auxv_t*>(end + 1); entry->a_type != AT_NULL; ++entry) {
    if (entry->a_type == AT_EXECFN) {
      program = reinterpret_cast<const char*>(entry->a_un.a_val);  // NOLINT(*-int-to-ptr)
    }
  }
  process = raw_syscall(SYS_getpid);
  record(Record::program, raw_syscall(SYS_getppid), program,
         *program == '/' ? "" : working_directory());
  const char* file = executable();
  record(Record::executable, 0, file);
  if (is_named(file, "python") || is_named(program, "ptxas")) {
    describe_launch(arguments, variables);
  }
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

unsigned la_version(unsigned version) { return trace_file[0] != '\0' ? version : 0; }

char* la_objsearch(const char* name, uintptr_t* cookie, unsigned flag) {
  const bool is_first = flag == LA_SER_ORIG;
  record(is_first ? Record::sought : Record::tried, is_first ? static_cast<long>(*cookie) : flag,
         name, is_first || *name == '/' ? "" : working_directory());
  return const_cast<char*>(name);
}

unsigned la_objopen(link_map* map, Lmid_t /*space*/, uintptr_t* cookie) {
  const char* path = map->l_name;
  record(Record::opened, objects, path, *path == '/' || *path == '\0' ? "" : working_directory());
  *cookie = static_cast<uintptr_t>(objects++);
  return 0;
}

// At exit everything is closed, the program itself first.
unsigned la_objclose(uintptr_t* cookie) {
  is_exiting = is_exiting || *cookie == 0;
  if (!is_exiting) {
    record(Record::closed, static_cast<long>(*cookie), "");
  }
  return 0;
}
}
#pragma GCC visibility pop
