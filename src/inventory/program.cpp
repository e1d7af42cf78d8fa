#include <map>
#include <set>
#include <utility>

#include "inventory/describe.hpp"
#include "system/files.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"
#include "util/unicode.hpp"

namespace gpuwhy::inventory {
namespace {

size_t size_of_code(const Notebook& notebook) {
  size_t size = 0;
  for (const NotebookCell& cell : notebook.cells) {
    size += cell.python.size();
  }
  return size;
}

// Scans a program, and puts the statements of each file that a notebook names in %run in the place
// of that line, since they run as __main__ in the same process.
class ProgramScanner {
 public:
  ProgramScanner(const ProgramText& main, const Version& python, std::vector<Unknown>& unknowns)
      : directory_(parent_of(main.path)), python_(python), unknowns_(unknowns), seen_{main.path} {}

  Program scan(const ProgramText& text) {
    const python::Context context{text.path, python_.part(0), python_.part(1)};
    Program program{text.path, text.shown_as, {}, {}};
    if (!text.notebook) {
      program.code = python::scan(text.source, context);
      return program;
    }
    std::string joined;
    std::map<int, std::string> scripts;
    int line = 1;
    for (const NotebookCell& cell : text.notebook->cells) {
      const std::string what =
          "what " + text.shown_as + " does in cell " + std::to_string(cell.number);
      // In Jupyter too, a broken cell fails alone.
      if (const auto problem = python::scan(cell.python, context).problem) {
        unknowns_.push_back(
            {what, "line " + std::to_string(problem->line) + " does not parse: " + problem->what});
        continue;
      }
      for (const auto& [at, why] : cell.unfollowed) {
        unknowns_.push_back({what, "line " + std::to_string(at) + " " + why});
      }
      for (const auto& [at, script] : cell.scripts) {
        scripts[line + at - 1] = script;
      }
      program.cells.push_back({line, cell.number});
      joined += cell.python;
      line += static_cast<int>(std::ranges::count(cell.python, '\n'));
    }
    program.code = python::scan(joined, context);
    insert_scripts(program.code, scripts);
    return program;
  }

 private:
  static constexpr size_t kMostScripts = 100;

  // Empty for a file that has run already, whose imports would load nothing new.
  Result<python::Code> scan_script(const std::string& name) {
    const std::string path = join_path(directory_, name);
    auto text = read_program(contains(base_name(name), ".") ? path : path + ".py");
    if (!text) {
      return failure(text.error());
    }
    if (!seen_.insert(text->path).second) {
      return python::Code();
    }
    if (seen_.size() > kMostScripts) {
      return failure("over " + std::to_string(kMostScripts) + " files are run");
    }
    text->shown_as = name;
    python::Code code = scan(*text).code;
    if (code.problem) {
      return failure("line " + std::to_string(code.problem->line) +
                     " does not parse: " + code.problem->what);
    }
    if (!text->notebook && parent_of(text->path) != directory_) {
      code.statements.insert(code.statements.begin(),
                             {.kind = python::Statement::Kind::prepend_path,
                              .value = std::vector<python::Piece>{{parent_of(text->path)}}});
    }
    return code;
  }

  void insert_scripts(python::Code& code, const std::map<int, std::string>& scripts) {
    int tries = 0;
    for (const python::Statement& statement : code.statements) {
      tries = std::max({tries, statement.tried_in, statement.handles});
    }
    for (python::Statement& statement : std::exchange(code.statements, {})) {
      const auto name = scripts.find(statement.line);
      if (name == scripts.end()) {
        code.statements.push_back(std::move(statement));
      } else if (const auto script = scan_script(name->second)) {
        append_script(code, *script, statement, tries);
      } else {
        unknowns_.push_back({"what %run " + name->second + " imports", script.error()});
        code.statements.push_back(std::move(statement));
      }
    }
  }

  // The script's `try` statements are numbered on from `tries`.
  static void append_script(python::Code& code, const python::Code& script,
                            const python::Statement& run, int& tries) {
    const int earlier = tries;
    for (python::Statement statement : script.statements) {
      statement.line = run.line;
      statement.reach = std::max(statement.reach, run.reach);
      statement.tried_in = statement.tried_in != 0 ? statement.tried_in + earlier : run.tried_in;
      statement.handles = statement.handles != 0 ? statement.handles + earlier : run.handles;
      tries = std::max({tries, statement.tried_in, statement.handles});
      code.statements.push_back(std::move(statement));
    }
    code.asks_for_cuda = code.asks_for_cuda || script.asks_for_cuda;
    for (const std::string& name : script.notable_names) {
      add_once(code.notable_names, name);
    }
  }

  std::string directory_;  // A kernel starts in its notebook's.
  const Version& python_;
  std::vector<Unknown>& unknowns_;
  std::set<std::string> seen_;
};

}  // namespace

Result<ProgramText> read_program(const std::string& given) {
  const bool is_notebook = lowered(given).ends_with(".ipynb");
  auto source =
      system::read_at_most(given, is_notebook ? limits::kTextFile : limits::kPythonSource);
  if (!source) {
    return failure("cannot read " + given + ": " + source.error());
  }
  ProgramText text{given, system::real_path(given), std::move(*source), std::nullopt};
  if (is_notebook) {
    auto notebook = parse_notebook(text.source);
    if (!notebook) {
      return failure(given + " is not a notebook: " + notebook.error());
    }
    text.notebook = std::move(*notebook);
    if (size_of_code(*text.notebook) > limits::kPythonSource) {
      return failure("cannot read the code of " + given + ": " +
                     limits::is_over(limits::kPythonSource));
    }
  } else if (is_utf16(text.source)) {
    return failure(given + " is saved as UTF-16, which Python cannot run. Save it as UTF-8");
  }
  return text;
}

Program scan_program(const ProgramText& text, const Version& python,
                     std::vector<Unknown>& unknowns) {
  return ProgramScanner(text, python, unknowns).scan(text);
}

}  // namespace gpuwhy::inventory
