#include "cli/completion.hpp"

#include <array>

#include "cli/invocation.hpp"
#include "model/code.hpp"
#include "model/tables.hpp"
#include "packages/registry.hpp"
#include "util/embedded.hpp"
#include "util/text.hpp"

namespace gpuwhy::cli {
namespace {

class Answer {
 public:
  explicit Answer(std::string typed) : typed_(std::move(typed)) {}

  // What has been typed up to the last such mark stays, and choices follow it.
  void keep_up_to(char mark) { kept_ = typed_.substr(0, typed_.rfind(mark) + 1); }
  void offer(std::string_view choice, std::string_view description = "") {
    if (const std::string word = kept_ + std::string(choice); word.starts_with(typed_)) {
      choices_ += word + "\t" + std::string(before(description, ". ")) + "\n";
    }
  }
  void offer_files() { files_ = true; }

  [[nodiscard]] bool has_typed(char mark) const { return typed_.find(mark) != std::string::npos; }
  [[nodiscard]] std::string text() const { return (files_ ? "files\n" : "words\n") + choices_; }

 private:
  std::string typed_;
  std::string kept_;
  std::string choices_;
  bool files_ = false;
};

void offer_codes(Answer& answer) {
  for (const Code code : all_codes()) {
    answer.offer(name_of(code), text_of(code).title);
  }
}

// By the name that the help gives to the value.
void offer_values(const std::string& value, Answer& answer) {
  const bool is_list = value == "MODULES" || value == "CODE[:SUBJECT]";
  if (is_list && answer.has_typed(',')) {
    answer.keep_up_to(',');
  }
  for (const std::string& kind : words(value, "|")) {
    if (has(std::array{"FILE", "PATH", "SCRIPT", "SNAPSHOT", "A", "B"}, kind)) {
      answer.offer_files();
    } else if (kind.starts_with("CODE")) {
      offer_codes(answer);
    } else if (kind == "MODULES") {
      for (const registry::Entry& framework : registry::with_start_up()) {
        answer.offer(framework.starts_at, framework.title);
      }
    } else if (kind == "GPU") {
      for (const tables::GpuModel& model : tables::gpu_models()) {
        answer.offer(model.name);
      }
    } else if (kind == "NAME") {
      answer.offer("ptxas");
      for (const tables::Family& family : tables::families()) {
        answer.offer(family.key, family.title);
      }
    } else if (kind.front() >= 'a') {
      answer.offer(
          kind.substr(0, kind.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_:")));
    }
  }
}

void offer_flags(const Command& command, Answer& answer) {
  for (const Argument& argument : command.arguments) {
    if (!argument.flags.empty() && !argument.heading.empty()) {
      answer.offer(argument.flags.back(), argument.help);
    }
  }
  answer.offer("--help", "Show the flags, and examples");
}

const Argument* argument_after(size_t given, const Command& command) {
  for (const Argument& argument : command.arguments) {
    if (argument.flags.empty() && (given-- == 0 || argument.repeats)) {
      return &argument;
    }
  }
  return nullptr;
}

}  // namespace

std::string complete(std::vector<std::string> words) {
  const std::string typed = words.empty() ? "" : words.back();
  words.resize(std::max<size_t>(words.size(), 1) - 1);
  const Invocation invocation = invocation_of(words);
  const Command& command = *invocation.command;
  const bool wants_value = lacks_value(invocation.words);
  if (invocation.has_command_line ||
      (command.starts_another() && !wants_value && !typed.starts_with('-'))) {
    return "command " + std::to_string(invocation.command_line.size() + 1) + "\n";
  }

  Answer answer(typed);
  const Argument* argument = argument_after(count_arguments(invocation.words), command);
  if (wants_value) {
    argument = command.flag(invocation.words.back());
  } else if (typed.starts_with("--") && contains(typed, "=")) {
    argument = command.flag(before(typed, "="));
    answer.keep_up_to('=');
  } else if (typed.starts_with('-') || argument == nullptr) {
    argument = nullptr;
    offer_flags(command, answer);
    if (words.empty()) {
      answer.offer("--version", "Show gpuwhy's version");
    }
  } else if (invocation.is_implied) {
    for (const Command& each : commands()) {
      answer.offer(each.name, each.summary);
    }
  }
  if (argument != nullptr) {
    offer_values(argument->value, answer);
  }
  return answer.text();
}

std::string completion_script(const std::string& shell) {
  if (shell == "bash") {
    return std::string(embedded::file("share/bash-completion/completions/gpuwhy"));
  }
  return std::string(shell == "zsh"
                         ? embedded::file("share/zsh/site-functions/_gpuwhy")
                         : embedded::file("share/fish/vendor_completions.d/gpuwhy.fish"));
}

}  // namespace gpuwhy::cli
