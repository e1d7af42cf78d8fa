// The imagined Python process: its loader, modules and variables, and the record of what it did.
// The start-up files of the frameworks are written against this.
#pragma once

#include "replay/loader.hpp"
#include "replay/modules.hpp"

#include <functional>
#include <set>

namespace gpuwhy::replay {

// What the walk through the imports tells the frameworks.
struct Hints {
  std::set<std::string> mentioned;  // Notable names in the user's own code.
  std::set<std::string> used;       // The dotted names that it imports or calls.
  std::set<std::string> imported;
  std::set<std::string> edit_path;      // Installed packages that may add to sys.path unseen.
  std::set<std::string> has_known_abi;  // One extension speaks for its whole package.
  Table<const Package*> abi_bases;      // By the name in the registry. Null for one not installed.
  bool surveying = false;       // There is no program, so any installed package may be imported.
  bool has_rocm_build = false;  // A framework is built for AMD's GPUs, and so are its backends.
};

class Process {
 public:
  explicit Process(Explorer& explorer)
      : explorer_(explorer),
        loader_(explorer),
        modules_(explorer),
        variables_(explorer.world().variables) {}

  // False where not even the interpreter starts.
  bool start();

  Explorer& explorer() { return explorer_; }
  [[nodiscard]] const World& world() const { return explorer_.world(); }
  ModuleFinder& modules() { return modules_; }
  Outcome& outcome() { return outcome_; }
  // As the program has left them by now. The loader keeps those that the process started with.
  Variables& variables() { return variables_; }
  [[nodiscard]] std::string variable(std::string_view name) const {
    return value_of(variables_, name);
  }

  // What follows is done for this top-level module, which these imports led to.
  void attribute_to(std::string module, ImportChain chain, Phase phase);
  // The program ends here. What follows is still judged, as the user's next problem.
  void crash() {
    crashed_ = true;
    if (phase_ == Phase::import) {
      outcome_.fatal_import_steps.push_back(step_);
    }
  }
  int next_step() { return ++step_; }
  [[nodiscard]] const std::string& module() const { return module_; }
  [[nodiscard]] const ImportChain& chain() const { return chain_; }

  Opened open(const std::string& name, ObjectId caller, OpenMode mode = {});
  Opened open_with_ctypes(const std::string& name, OpenMode mode = {});
  // Absent where there is no such extension module.
  std::optional<Opened> import_extension(const std::string& dotted_name, OpenMode mode = {});
  [[nodiscard]] const Loader& loader() const { return loader_; }
  [[nodiscard]] const std::string& real_path(ObjectId id) const {
    return loader_.objects()[id].library->real_path;
  }
  const Load& load_of(ObjectId id) { return outcome_.loads[id]; }

  // Records that the current module needs what it tried to open. Gives whether it has it.
  bool require(Need need, const Opened& opened);
  // Loads libcuda.so.1 and calls cuInit. Gives whether there may be a GPU to use.
  bool start_driver(ObjectId caller);
  // The program will run this library's kernels. Gives whether it has any.
  bool note_kernels(ObjectId id);
  // An empty pool on the first GPU. Absent where that GPU's memory is not known.
  std::optional<Pool> begin_pool();
  void add_problem(Problem problem);
  void add_unknown(const Unknown& unknown);

  Hints& hints() { return hints_; }
  [[nodiscard]] bool program_mentions(const std::string& name) const {
    return hints_.mentioned.contains(name);
  }
  [[nodiscard]] bool program_uses(const std::string& name) const {
    const auto inner = hints_.used.lower_bound(name + ".");
    return hints_.used.contains(name) ||
           (inner != hints_.used.end() && inner->starts_with(name + "."));
  }
  // Imports another framework, if installed. Unless `used`, it only loads its libraries.
  std::function<void(const std::string& module, bool used)> import_companion;

 private:
  void record_new_loads();
  [[nodiscard]] std::string framework_linked_by(const std::string& path) const;
  LoadFailure with_owners(LoadFailure failure);

  Explorer& explorer_;
  Loader loader_;
  ModuleFinder modules_;
  Variables variables_;
  Outcome outcome_;
  Hints hints_;
  std::string module_ = "python";
  ImportChain chain_;
  Phase phase_ = Phase::import;
  bool crashed_ = false;
  int step_ = 0;
};

}  // namespace gpuwhy::replay
