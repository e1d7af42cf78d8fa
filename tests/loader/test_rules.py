"""One rule of the loader each. Layout.run also holds gpuwhy's replay against the real loader."""

import os

import pytest

from elf_files import has_namespaces, make_32_bit, make_foreign, placeholder
from layout import Layout

DEFINES = "int f(void) { return 1; }"
CALLS = "int f(void); int g(void) { return f() + 1; }"


@pytest.fixture
def layout(tmp_path):
    layout = Layout(tmp_path)
    layout.add("one/libx.so")
    layout.add("two/libx.so")
    return layout


def opening(path, flags="n"):
    return -1, f"./{path}", flags


def test_rpath_beats_library_path(layout):
    layout.add("a.so", needs=["libx.so"], rpath="$ORIGIN/one")
    layout.variables["LD_LIBRARY_PATH"] = "two"
    assert layout.run(opening("a.so"))[1] == ["a.so", "one/libx.so"]


def test_library_path_beats_runpath(layout):
    layout.add("a.so", needs=["libx.so"], runpath="${ORIGIN}/one")
    layout.variables["LD_LIBRARY_PATH"] = "two"
    assert layout.run(opening("a.so"))[1] == ["a.so", "two/libx.so"]


@pytest.mark.parametrize(("tag", "result"), [("rpath", "ok"), ("runpath", "not-found libx.so")])
def test_only_rpath_is_inherited(layout, tag, result):
    layout.add("a.so", needs=["libb.so"], **{tag: "$ORIGIN:$ORIGIN/one"})
    layout.add("libb.so", needs=["libx.so"])
    assert layout.run(opening("a.so"))[0] == [result]


def test_dlopen_uses_the_callers_rpath_but_does_not_pass_it_on(layout):
    layout.add("a.so", rpath="$ORIGIN:$ORIGIN/one")
    layout.add("libb.so", needs=["libx.so"])
    steps, _ = layout.run(opening("a.so"), (0, "libb.so", "n"), (0, "libx.so", "n"))
    assert steps == ["ok", "not-found libx.so", "ok"]


def test_the_first_soname_serves_everyone_even_if_another_is_opened_by_path(layout):
    layout.add("a.so", needs=["libx.so"], rpath="$ORIGIN/three")
    layout.add("three/libx.so")
    _, mapped = layout.run(opening("one/libx.so"), opening("two/libx.so"), opening("a.so"))
    assert mapped == ["one/libx.so", "two/libx.so", "a.so"]


def test_a_hard_link_is_the_same_file(layout):
    os.link(layout.root / "one/libx.so", layout.root / "other.so")
    assert layout.run(opening("one/libx.so"), opening("other.so"))[1] == ["one/libx.so"]


def test_origin_is_the_folder_of_the_link_not_of_its_target(layout):
    layout.add("one/a.so", needs=["libx.so"], rpath="$ORIGIN")
    (layout.root / "two/a.so").symlink_to("../one/a.so")
    assert layout.run(opening("two/a.so"))[1] == ["one/a.so", "two/libx.so"]


def test_preload_beats_rpath_and_a_missing_one_is_skipped(layout):
    layout.add("a.so", needs=["libx.so"], rpath="$ORIGIN/one")
    layout.variables["LD_PRELOAD"] = "nowhere.so ./two/libx.so"
    assert layout.run(opening("a.so"))[1] == ["two/libx.so", "a.so"]


@pytest.mark.parametrize(
    "spoil", [make_foreign, make_32_bit, lambda path: (path.unlink(), path.symlink_to("gone"))]
)
def test_foreign_files_and_dead_links_are_passed_over(layout, spoil):
    spoil(layout.root / "one/libx.so")
    layout.variables["LD_LIBRARY_PATH"] = "one:two"
    assert layout.run((-1, "libx.so", "n"))[1] == ["two/libx.so"]


def test_a_damaged_file_ends_the_search(layout):
    (layout.root / "one/libx.so").write_text("version https://git-lfs.github.com/spec/v1\n" * 3)
    layout.variables["LD_LIBRARY_PATH"] = "one:two"
    assert layout.run((-1, "libx.so", "n"))[0] == ["unusable libx.so"]


def test_a_link_loop_ends_its_list_but_not_the_search(layout):
    (layout.root / "libx.so").symlink_to("libx.so")
    layout.add("a.so", needs=["libx.so"], rpath="$ORIGIN:$ORIGIN/one")
    layout.variables["LD_LIBRARY_PATH"] = "two"
    assert layout.run(opening("a.so"))[1] == ["a.so", "two/libx.so"]


def test_an_empty_entry_is_the_working_directory(layout):
    layout.add("libx.so")
    layout.variables["LD_LIBRARY_PATH"] = ":two"
    assert layout.run((-1, "libx.so", "n"))[1] == ["libx.so"]


@pytest.mark.parametrize(("flags", "result"), [("g", "ok"), ("n", "symbol f")])
def test_only_the_global_scope_is_shared(layout, flags, result):
    layout.add("provider.so", sources=[DEFINES])
    layout.add("user.so", sources=[CALLS])
    assert layout.run(opening("provider.so", flags), opening("user.so"))[0] == ["ok", result]


@pytest.mark.parametrize(("flags", "result"), [([], "ok"), (["-z", "now"], "symbol f")])
def test_a_lazy_load_gets_past_a_missing_function(layout, flags, result):
    layout.add("user.so", sources=[CALLS], flags=flags)
    assert layout.run(opening("user.so", "l"))[0] == [result]


def test_an_undefined_symbol_that_nothing_uses_is_harmless(layout):
    layout.add(
        "a.so", flags=["--undefined=f", "--export-dynamic"], sources=['__asm__(".globl f");']
    )
    assert layout.run(opening("a.so"))[0] == ["ok"]


def test_a_missing_version_stops_the_load_and_unloads_what_was_new(layout):
    layout.add("libv.so", sources=[DEFINES], versions="V1 { f; };")
    layout.add(
        "a.so",
        sources=[CALLS],
        against=[placeholder("libv.so", DEFINES, "V2 { f; };")],
        rpath="$ORIGIN",
    )
    assert layout.run(opening("a.so")) == (["version V2"], [])


@pytest.mark.skipif(not has_namespaces(), reason="needs a private mount namespace")
def test_the_cache_comes_after_runpath_and_gives_one_answer(layout):
    layout.cached_folders = ["one", "two"]
    assert layout.run((-1, "libx.so", "n"))[1] == ["one/libx.so"]
    layout.add("a.so", needs=["libx.so"], runpath="$ORIGIN/two")
    assert layout.run(opening("a.so"))[1] == ["a.so", "two/libx.so"]
    (layout.root / "one/libx.so").unlink()
    assert layout.run((-1, "libx.so", "n"))[0] == ["not-found libx.so"]


@pytest.mark.parametrize("mode", ["0", "1", "2"])
@pytest.mark.parametrize("is_preloaded", [False, True])
def test_an_executable_stack_is_refused_where_this_glibc_refuses_it(layout, mode, is_preloaded):
    layout.add("first.so", flags=["-z", "execstack"])
    layout.add("one/libs.so", flags=["-z", "execstack"])
    layout.add("a.so", needs=["libs.so"], rpath="$ORIGIN/one")
    layout.variables["GLIBC_TUNABLES"] = f"glibc.rtld.execstack={mode}"
    layout.variables["LD_PRELOAD"] = "./first.so" if is_preloaded else ""
    assert layout.run(opening("a.so"))[0] in (["ok"], ["stack libs.so"])
