#include "cli/repairing.hpp"

#include <cstdio>

#include "cli/commands.hpp"
#include "repair/offer.hpp"
#include "report/page.hpp"
#include "report/repair_text.hpp"
#include "rules/diagnose.hpp"

namespace gpuwhy::cli {

repair::Bench bench_for(const inventory::Inventory& inventory, const Options& options) {
  return {*inventory.world, inventory.source.get(), options.imports, options.ignored};
}

Diagnosis with_fixes(Diagnosis diagnosis, const inventory::Inventory& inventory,
                     const Options& options) {
  if (!diagnosis.findings.empty()) {
    repair::Bench bench = bench_for(inventory, options);
    repair::offer_fixes(bench, diagnosis.findings);
  }
  return diagnosis;
}

Diagnosis diagnose(const inventory::Inventory& inventory, const std::vector<Outcome>& outcomes,
                   const Options& options) {
  return with_fixes(rules::diagnose(*inventory.world, outcomes, options.ignored), inventory,
                    options);
}

Reply reply_with_repair(const repair::Repair& repair, repair::Bench& bench, report::Report report,
                        const std::string& last_words, const Options& options,
                        report::Terminal terminal) {
  if (options.json) {
    repair::offer_fixes(bench, report.diagnosis.findings);
  }
  report.repair = repair.empty() ? nullptr : &repair.fix;
  Reply reply = reply_with(report, options, terminal);
  if (!options.json) {
    report::Page page(terminal);
    report::write_repair(page, report.world, repair);
    page.gap();
    page.paragraph(last_words);
    reply.text = page.text();
  }
  return reply;
}

void say(const std::string& text) {
  std::fprintf(stderr, "gpuwhy: %s\n", report::printable(text).c_str());
}

}  // namespace gpuwhy::cli
