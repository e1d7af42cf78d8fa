// One page, with no script and nothing to fetch.
#include <fmt/format.h>

#include "report/shareable.hpp"
#include "util/embedded.hpp"
#include "util/text.hpp"

namespace gpuwhy::report {
namespace {

std::string safe(std::string_view text) {
  std::string result;
  for (const char each : text) {
    result += contains("<>&\"'", {&each, 1}) ? fmt::format("&#{};", static_cast<int>(each))
                                             : std::string(1, each);
  }
  return result;
}

// The label takes the colour.
std::string heading(std::string_view label, const std::string& title) {
  return fmt::format("<b>{}:</b> {}", safe(label), safe(title));
}

std::string of_lines(const std::vector<Page::Line>& lines) {
  std::string html;
  for (const Page::Line& line : lines) {
    const std::string lead = safe(trimmed(line.lead));
    const std::string body = safe(trimmed(line.body));
    if (line.kind == Page::Line::Kind::row) {
      html += fmt::format("<div class=row><span>{}</span><span>{}</span></div>\n", lead, body);
    } else if (line.kind == Page::Line::Kind::whole) {
      html += "<pre>" + body + "</pre>\n";
    } else {
      html += fmt::format("<p><strong>{}</strong> {}</p>\n", lead, body);
    }
  }
  return html;
}

std::string of_file(const char* style, const char* label, const WhichCopy& file) {
  return fmt::format("<li class={}><b>{}</b> <code>{}</code>{}<small>{}</small></li>\n", style,
                     label, safe(file.path),
                     file.about.empty() ? "" : "<small>" + safe(file.about) + "</small>",
                     safe(file.reason));
}

std::string of_way(const Way& way) {
  std::string html = fmt::format("<section><h3>{} <span>for {}</span></h3><div class=way><ol>\n",
                                 safe(way.name), safe(way.users));
  for (const std::string& step : way.steps) {
    html += "<li><code>" + safe(step) + "</code></li>\n";
  }
  html += "</ol><ul>\n";
  html += way.winner ? of_file(way.is_at_fault ? "error" : "wins", "wins", *way.winner)
                     : fmt::format("<li class={}><b>none is found</b></li>\n",
                                   way.is_at_fault ? "error" : "loses");
  for (const WhichCopy& loser : way.losers) {
    html += of_file("loses", "loses", loser);
  }
  return html + "</ul></div></section>\n";
}

std::string folded(const std::string& title, const std::string& content) {
  return fmt::format("<details><summary>{}</summary>\n{}</details>\n", safe(title), content);
}

// With a fault, only its ways are open. Without, the first few are.
std::string of_ways(const std::vector<Way>& ways) {
  constexpr std::ptrdiff_t kFew = 3;
  const auto at_fault = std::ranges::count(ways, true, &Way::is_at_fault);
  const auto open = std::min(at_fault > 0 ? at_fault : kFew, std::ssize(ways));
  std::string shown;
  std::string rest;
  for (const Way& way : ways) {
    (&way - ways.data() < open ? shown : rest) += of_way(way);
  }
  return (ways.empty() ? "" : "<h2>From import to file</h2>\n") + shown +
         (rest.empty()
              ? ""
              : folded(fmt::format("Other libraries and tools: {}", std::ssize(ways) - open),
                       rest));
}

}  // namespace

std::string as_html(const Posting& posting) {
  std::string html = fmt::format(
      "<!doctype html>\n<html lang=en><meta charset=utf-8>\n"
      "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
      "<meta http-equiv=Content-Security-Policy "
      "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
      "<title>gpuwhy: {0}</title>\n<style>\n{1}</style>\n<body><h1 class={0}>{2}</h1>\n",
      name_of(posting.verdict), embedded::file("data/report.css"),
      heading(name_of(posting.verdict), posting.headline));
  const auto add = [&](std::string_view style, const Section& section) {
    html += fmt::format("<section class={}><h3>{}</h3>\n{}</section>\n", style,
                        heading(section.label, section.title), of_lines(section.lines));
  };
  for (const auto& [severity, finding] : posting.findings) {
    add(name_of(severity), finding);
  }
  for (const Section& unknown : posting.unknowns) {
    add(unknown.label == "unknown" ? "unknown" : "note", unknown);
  }
  const std::string environment = posting.environment.lines.empty()
                                      ? ""
                                      : "<h2>Environment</h2>\n<section>" +
                                            of_lines(posting.environment.lines) + "</section>\n";
  html += posting.findings.empty() ? environment + of_ways(posting.ways)
                                   : of_ways(posting.ways) + environment;
  for (const Section& section : posting.details) {
    html += folded(section.title, of_lines(section.lines));
  }
  return html + "<footer>gpuwhy " GPUWHY_VERSION
                ". USER, HOST and HIDDEN stand for private words.</footer></body></html>\n";
}

}  // namespace gpuwhy::report
