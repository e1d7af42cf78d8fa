#include <random>

#include <gtest/gtest.h>

#include "formats/python/code.hpp"
#include "formats/python/notebook.hpp"
#include "util/text.hpp"

namespace gpuwhy::python {
namespace {

Code scanned(std::string_view source) { return scan(source, {"/project/src/main.py", 3, 11}); }

// Each import as "name", with "?" where it is under a condition and "()" inside a function.
std::string imports_of(std::string_view source) {
  constexpr std::array kMarks{"", "?", "()", "()?"};
  std::vector<std::string> names;
  for (const Statement& statement : scanned(source).statements) {
    if (statement.kind == Statement::Kind::import) {
      names.push_back(statement.name + kMarks.at(static_cast<size_t>(statement.reach)));
    }
  }
  return join(names, " ");
}

// The last value, with "$NAME" for a variable.
std::string value_in(const std::string& source) {
  std::string text = "none";
  for (const Statement& statement : scanned("import os, sys\n" + source).statements) {
    if (statement.kind != Statement::Kind::import && statement.kind != Statement::Kind::call) {
      text = statement.value ? "" : "unknown";
      for (const Piece& piece : statement.value.value_or(std::vector<Piece>())) {
        text += (piece.is_variable ? "$" : "") + piece.text;
      }
    }
  }
  return text;
}

TEST(PythonCode, FindsEveryFormOfImport) {
  EXPECT_EQ(imports_of("import a.b as c, d; from . import e\nfrom ..f.g import (h,\n i as j)"),
            "a.b d . ..f.g");
  EXPECT_EQ(imports_of("import \\\n a\nclass C: import b"), "a b");
  EXPECT_EQ(imports_of("import importlib\nimportlib.import_module('a'); __import__('b')"),
            "importlib a b");
}

TEST(PythonCode, TextIsNotCode) {
  EXPECT_EQ(imports_of("'''\nimport a\n'''\n# import b\nx = 'import c \\' '\nimport d"), "d");
  EXPECT_EQ(imports_of("x = f\"{d[\"#\"]:'>{w}} {{\"\ny = rf'\\{z}'\nimport a"), "a");
}

TEST(PythonCode, AFieldOfAnFStringIsCode) {
  EXPECT_EQ(imports_of("x = f'''{1 # don't }\n}'''\nimport a"), "a");
  EXPECT_EQ(imports_of("x = f'{0 if'{'else 1:{2:#x}}'\nimport a"), "a");
}

TEST(PythonCode, KnowsWhichBranchesRun) {
  EXPECT_EQ(imports_of("if typing.TYPE_CHECKING:\n import a\nelse:\n import b"), "b");
  EXPECT_EQ(imports_of("if x:\n import a\nelif TYPE_CHECKING:\n import b\nelse:\n import c"),
            "a? c?");
  EXPECT_EQ(imports_of("if sys.platform == 'win32' and x:\n import a\nif not (0):\n import b"),
            "b");
  EXPECT_EQ(imports_of("if sys.version_info >= (3, 11):\n import a\nelse:\n import b"), "a");
  EXPECT_EQ(imports_of("if sys.version_info < (3, 9) or x:\n import a"), "a?");
  EXPECT_EQ(imports_of("def f(x: int = 1):\n import a\n if x: import b\nimport c"), "a() b()? c");
}

TEST(PythonCode, LineEndingsDoNotMatter) {
  for (const char* ending : {"\n", "\r\n", "\r"}) {
    const Code code =
        scanned(replaced("\xEF\xBB\xBF# c\nif 1:\n\tx = '''\n'''\n\nimport a\n", "\n", ending));
    ASSERT_EQ(code.statements.size(), 1U);
    EXPECT_EQ(code.statements[0].line, 6);
  }
}

TEST(PythonCode, WorksOutLiteralEdits) {
  EXPECT_EQ(value_in("os.environ['PATH'] = '/a' + os.pathsep + os.environ['PATH']"), "/a:$PATH");
  EXPECT_EQ(value_in("os.environ['PATH'] += ':/a'"), "$PATH:/a");
  EXPECT_EQ(value_in("from os import environ as e\ne.update({'A': '1'})"), "1");
  EXPECT_EQ(value_in("sys.path.append(os.path.join(os.path.dirname(__file__), '..'))"),
            "/project/src/..");
  EXPECT_EQ(value_in("from pathlib import Path\nR = Path(__file__).resolve().parents[1]\n"
                     "sys.path.insert(0, str(R / 'lib'))"),
            "/project/lib");
  EXPECT_EQ(value_in("os.environ['A'] = f'{x}'"), "unknown");
  EXPECT_EQ(value_in("A = 'x'\nif y: A = 'z'\nos.environ['A'] = A"), "unknown");
  EXPECT_EQ(value_in("os.environ['A'] == '1'"), "none");
}

TEST(PythonCode, NamesTheLineOfAProblem) {
  EXPECT_EQ(scanned("x = 1\ny = (\n\n").problem.value_or(SyntaxProblem()).line, 2);
  EXPECT_EQ(scanned("\n\nx = 'a\n").problem.value_or(SyntaxProblem()).line, 3);
}

TEST(PythonCode, AnySoupOfTokensGivesLinesThatExist) {
  const auto parts = split(
      "import |from |os.environ|sys.path|.insert|.update|[|]|(|)|{|}|=|+=|+|/|,|:|;|\n|\n "
      "|'a'|f'{|\"|"
      "if |try|except|def |not | and |.|as |x|__file__|.parents|1|del |==|sys.version_info|\\",
      "|");
  std::mt19937 chance(1);
  for (int round = 0; round < 20000; ++round) {
    std::string source = "import os, sys\n";
    for (int count = 0; count < 12; ++count) {
      source += parts[chance() % parts.size()];
    }
    for (const Statement& statement : scanned(source).statements) {
      ASSERT_LE(statement.line, 1 + std::ranges::count(source, '\n')) << source;
    }
  }
}

// Of an installed package, the bodies of functions are skimmed. The user's code is read whole.
TEST(PythonCode, SkimmingLosesNoImportOrLoad) {
  const std::vector<std::string> statements = split(
      "import a|from . import b|x = 1|return x|y = 'import c'|# it's \"\"\"|ctypes.CDLL('l')|"
      "z = \"\"\"\nimport d\n\"\"\"|w = [1,\n2]|v = \\\n 3|load('e')|u = f'{x!r:>{y}}'|"
      "sys.path.insert(0, '/p')|t = '\\\ndef g():'|__import__('f')",
      "|");
  const std::vector<std::string> headers =
      split("def f():|async def g(x,\n y):|if x:|class C:|with y:", "|");
  const auto effects = [](const std::string& source, bool is_installed) {
    std::vector<std::string> found;
    for (const Statement& each : scan(source, {"/a.py", 3, 12, is_installed}).statements) {
      found.push_back(std::to_string(each.line) + " " + each.name);
    }
    return found;
  };
  std::mt19937 chance(2);
  for (int round = 0; round < 5000; ++round) {
    std::string source = "import ctypes, sys\n";
    source += chance() % 4 == 0 ? "from importlib import import_module as load\n" : "";
    const std::string end = chance() % 4 == 0 ? "\r\n" : "\n";
    for (size_t count = 0, depth = 0; count < 10; ++count) {
      for (; chance() % 2 == 0; ++depth) {
        source.append(2 * depth, ' ').append(headers[chance() % headers.size()]).append(end);
      }
      source.append(2 * depth, ' ').append(statements[chance() % statements.size()]).append(end);
      depth = chance() % 2 == 0 ? depth : chance() % (depth + 1);
    }
    ASSERT_EQ(effects(source, true), effects(source, false)) << source;
  }
}

TEST(Notebook, MagicsBecomePythonLineForLine) {
  const auto notebook = parse_notebook(R"({"cells": [
    {"cell_type": "markdown", "source": "import a"},
    {"cell_type": "code", "source": ["%%bash\n", "import b"]},
    {"cell_type": "code", "source": "!echo it's \\\n import c\n%env A=1\nx = (1\n% 2)\nimport d"}]})");
  ASSERT_TRUE(notebook);
  ASSERT_EQ(notebook->cells.size(), 2U);
  EXPECT_EQ(imports_of(notebook->cells[0].python), "");
  EXPECT_EQ(imports_of(notebook->cells[1].python), "os d");
  EXPECT_EQ(scanned(notebook->cells[1].python).statements.back().line, 6);
  EXPECT_EQ(value_in(notebook->cells[1].python), "1");
}

}  // namespace
}  // namespace gpuwhy::python
