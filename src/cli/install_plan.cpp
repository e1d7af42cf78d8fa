#include "cli/install_plan.hpp"

#include <fmt/format.h>

#include "apply/cache.hpp"
#include "cli/commands.hpp"
#include "cli/guard.hpp"
#include "formats/packaging/metadata.hpp"
#include "inventory/toolchain.hpp"
#include "report/fix_text.hpp"
#include "report/text.hpp"
#include "rules/diagnose.hpp"
#include "system/foreground.hpp"
#include "util/embedded.hpp"
#include "util/text.hpp"

namespace gpuwhy::cli {
namespace {

bool may_be_built(const apply::Wanted& wanted) {
  return wanted.kind != apply::Wanted::Kind::wheel && !wanted.is_installed;
}

bool may_need_nvcc(const apply::Wanted& wanted) {
  return may_be_built(wanted) && wanted.has_cuda != false;
}

std::string way_to(const apply::Wanted& wanted) {
  if (!may_be_built(wanted)) {
    return wanted.is_installed ? "it is installed, and fits" : "this wheel, if its files fit";
  }
  if (wanted.kind == apply::Wanted::Kind::source) {
    return "a build, which runs its code";
  }
  const std::string makers = wanted.known ? wanted.known->wheel_url + wanted.known->find_links : "";
  return "a wheel whose files fit, from your index" +
         (makers.empty() ? ""
                         : " or its makers at " + std::string(before(after(makers, "://"), "/"))) +
         "; else a build. A source release runs its own code";
}

std::string download_text(const apply::Download& download) {
  return fmt::format("{}, about {} MB, into {}", download.what, download.megabytes,
                     download.directory);
}

void write_build(report::Page& page, const InstallTarget& target, const apply::Wanted& wanted) {
  const Build& build = target.build();
  page.paragraph("A build gets:");
  std::vector<std::string> targets;
  std::ranges::transform(build.needs.targets, std::back_inserter(targets), &Version::text);
  if (!targets.empty()) {
    page.row("GPU", "compute capability " + listed(targets) + ", and no other");
  }
  page.row("nvcc",
           build.plan.release.text() +
               (build.plan.toolkit.empty() ? ", gpuwhy's own" : ", in " + build.plan.toolkit));
  page.row("compiler", build.plan.compiler.empty() ? "gpuwhy's own GCC" : build.plan.compiler);
  page.row("jobs", fmt::format("{}, with {} cores and {} GiB of memory to use",
                               value_of(target.build_variables(wanted), "MAX_JOBS"),
                               target.room().cores, target.room().bytes / kGibibyte));
  for (const apply::Download& download : target.toolkit().downloads()) {
    page.row("fetch", download_text(download));
  }
}

Fix by_hand(const InstallTarget& target, const apply::Wanted& wanted, const Options& options) {
  const World& world = target.world();
  const auto& as_it_is = target.build().plan.variables;
  Fix fix;
  const auto add_command = [&](Action::What what, const CommandLine& command,
                               const CommandLine& more) {
    fix.actions.push_back({std::move(what), concatenated(command, more)});
  };
  if (!as_it_is) {
    add_command(
        Manual{"make the toolkit"},
        {"gpuwhy", "install", "--toolkit", "--python", world.python.path},
        options.request.gpu.empty() ? CommandLine() : CommandLine{"--gpu", options.request.gpu});
  }
  CommandLine tools = embedded::list(builds::kData, "build_tools");
  std::ranges::copy(wanted.known ? wanted.known->build_tools : wanted.build_requires,
                    std::back_inserter(tools));
  std::erase_if(tools, [&](const std::string& each) {
    return std::ranges::count(world.packages, requirement_name(each), &Package::name) > 0;
  });
  if (!tools.empty()) {
    add_command(Install{tools}, target.installer(), tools);
  }
  for (const Variables& variables :
       {as_it_is.value_or(target.toolkit().variables()), target.build_variables(wanted)}) {
    for (const auto& [name, value] : variables) {
      fix.then(SetVariable{name, value});
    }
  }
  add_command(Install{{wanted.text}}, target.installer(),
              {"--no-build-isolation", "--no-cache-dir", wanted.text});
  return fix;
}

}  // namespace

std::string plan_text(const InstallTarget& target, const std::vector<apply::Wanted>& wanted,
                      report::Terminal terminal) {
  report::Page page(terminal);
  const std::string& framework = target.framework().build;
  page.paragraph("Install into " + target.world().python.prefix +
                 (framework.empty() ? ":" : ", and keep " + framework + ":"));
  for (const apply::Wanted& each : wanted) {
    page.line("  " + each.text + ": ", way_to(each));
  }
  if (const apply::Wanted* built = find_where(wanted, may_need_nvcc)) {
    if (const std::string obstacle = target.obstacle(); !obstacle.empty()) {
      page.line("No CUDA code can be built: ", obstacle);
    } else {
      write_build(page, target, *built);
    }
  }
  return page.text();
}

Reply predict_install(const InstallTarget& target, const std::vector<apply::Wanted>& wanted,
                      const Options& options, report::Terminal terminal) {
  const apply::Wanted* sure =
      find_where(wanted, [](const auto& each) { return may_need_nvcc(each) && each.has_cuda; });
  const apply::Wanted* built = sure != nullptr ? sure : find_where(wanted, may_need_nvcc);
  std::vector<Outcome> outcomes(1);
  Diagnosis diagnosis;
  std::optional<Fix> steps;
  if (built != nullptr) {
    Build& build = outcomes.front().builds.emplace_back(target.build());
    build.command = {"gpuwhy", "install", "--python", target.world().python.path, built->text};
    outcomes.front().only_if =
        sure != nullptr ? "" : "it has no wheel that fits, and has CUDA code";
    diagnosis = rules::diagnose(target.world(), outcomes, options.ignored);
    steps =
        target.obstacle().empty() ? std::optional(by_hand(target, *built, options)) : std::nullopt;
  }
  Reply reply = reply_with({.world = target.world(),
                            .outcomes = target.outcomes(),
                            .diagnosis = diagnosis,
                            .repair = steps ? &*steps : nullptr},
                           options, terminal);
  if (options.json) {
    return reply;
  }
  report::Page page(terminal);
  if (built != nullptr) {
    page.paragraph(
        diagnosis.findings.empty()
            ? "With pip alone, and without isolation, a build would get past its toolchain."
            : "With pip alone, a build would meet:");
  }
  for (Finding finding : diagnosis.findings) {
    finding.fixes.clear();
    report::write_finding(page, target.world(), finding);
  }
  page.gap();
  reply.text = page.text() + plan_text(target, wanted, terminal);
  if (steps) {
    reply.text += "\nThe same by hand:\n";
    for (const Action& action : steps->actions) {
      reply.text += "  " + report::step_command(action) + "\n";
    }
  }
  return reply;
}

Result<bool> provide_toolkit(const apply::ToolkitMaker& toolkit, const Options& options,
                             const Variables& variables) {
  if (const std::string obstacle = toolkit.obstacle(); !obstacle.empty()) {
    return failure(obstacle);
  }
  const std::vector<apply::Download> downloads = toolkit.downloads();
  for (const apply::Download& download : downloads) {
    say("to fetch: " + download_text(download));
  }
  if (!downloads.empty() && !user_agrees("Fetch this?", options)) {
    return false;
  }
  const system::DeferredSignals interruptions;
  apply::LoggedRunner runner(inventory::cache_directory(variables), say);
  return toolkit.make(runner).map_error(say_all_but_last).map([&] {
    runner.remove_log();
    say_size_of_cache(variables);
    return true;
  });
}

std::string say_all_but_last(const std::string& error) {
  const std::vector<std::string> all = split(error, "\n");
  std::for_each(all.begin(), all.end() - 1, say);
  return all.back();
}

void say_size_of_cache(const Variables& variables) {
  const std::string cache = inventory::cache_directory(variables);
  say(fmt::format("the cache takes {} MB. What is built does not need it: {}",
                  apply::size_of_tree(cache) / 1'000'000, report::for_shell({"rm", "-r", cache})));
}

}  // namespace gpuwhy::cli
