// The start-up hook that `fix --apply` puts into an environment: its files, and its replay.
#pragma once

#include "replay/process.hpp"

namespace gpuwhy::replay {

// Both lie in the environment's own site-packages.
inline constexpr std::string_view kHookModule = "_gpuwhy_hook";
inline constexpr std::string_view kHookStarter = "gpuwhy-hook.pth";

std::string module_text(const Hook& hook, const Interpreter& python);
// Empty where there is none, or where one of its files has gone, for then it does nothing.
Hook active_hook(Explorer& explorer);

class HookReplay {
 public:
  // Does what the hook does while Python starts.
  explicit HookReplay(Process& process);

  void before_import(const std::string& module);

 private:
  Process& process_;
  Hook hook_;
};

}  // namespace gpuwhy::replay
