#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace gpuwhy {

using Variables = std::map<std::string, std::string, std::less<>>;

inline std::optional<std::string> optional_value(const Variables& variables,
                                                 std::string_view name) {
  const auto found = variables.find(name);
  return found != variables.end() ? std::optional(found->second) : std::nullopt;
}

// Empty where the variable is unset.
inline std::string value_of(const Variables& variables, std::string_view name) {
  return optional_value(variables, name).value_or("");
}

// Without LD_PRELOAD, LD_AUDIT and the like, which would run the user's code in our children.
inline Variables without_loader_hooks(Variables variables) {
  std::erase_if(variables, [](const auto& entry) {
    return entry.first.starts_with("LD_") && entry.first != "LD_LIBRARY_PATH";
  });
  return variables;
}

// An absent value unsets it.
inline void change_variable(Variables& variables, const std::string& name,
                            const std::optional<std::string>& value) {
  if (value) {
    variables[name] = *value;
  } else {
    variables.erase(name);
  }
}

}  // namespace gpuwhy
