// The forms of a report that are made to be posted. Each text in them is redacted, and stays text.
#pragma once

#include "model/which_answer.hpp"
#include "report/page.hpp"
#include "report/report.hpp"
#include "snapshot/redactor.hpp"

namespace gpuwhy::report {

struct Section {
  std::string label;  // Such as "unknown", for a title that has one.
  std::string title;
  std::vector<Page::Line> lines;
};

// One way from an import to a file.
struct Way {
  std::string name;
  std::string users;
  std::vector<std::string> steps;
  std::optional<WhichCopy> winner;
  std::vector<WhichCopy> losers;
  bool is_at_fault = false;
};

// What both forms show, with the words of the text form.
struct Posting {
  Verdict verdict = Verdict::ok;
  std::string headline;  // It follows the verdict.
  std::vector<std::pair<Severity, Section>> findings;
  std::vector<Section> unknowns;
  std::vector<Way> ways;  // Those at fault first.
  Section environment;
  std::vector<Section> details;
};

Posting posting_of(const Report& report, const std::vector<WhichSearch>& searches,
                   Redactor redactor, const Section* foreword = nullptr);

std::string as_markdown(const Posting& posting);
std::string as_html(const Posting& posting);

}  // namespace gpuwhy::report
