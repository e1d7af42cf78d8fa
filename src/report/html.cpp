// One page, with no script and nothing to fetch.
#include <fmt/format.h>

#include "report/shareable.hpp"
#include "util/text.hpp"

namespace gpuwhy::report {
namespace {

constexpr const char* kStyle = R"(
:root { color-scheme: light dark; --page: #f6f7f9; --card: #fff; --ink: #1b2028; --soft: #586272;
  --rule: #d3d8e0; --good: #17703a; --bad: #b9222d; --warn: #8a5a00; --tone: var(--soft) }
@media (prefers-color-scheme: dark) { :root { --page: #12151a; --card: #1b2028; --ink: #e6e9ee;
  --soft: #9ba5b4; --rule: #3b4452; --good: #5dce85; --bad: #ff8585; --warn: #e5b54f } }
* { box-sizing: border-box }
body { margin: 0 auto; padding: 1.5rem 1rem; max-width: 72rem; background: var(--page);
  color: var(--ink); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere }
.ok, .wins { --tone: var(--good) } .broken, .error { --tone: var(--bad) }
.warning, .unknown { --tone: var(--warn) }
h1 { font-size: 1.6rem; line-height: 1.25; margin: 0 0 1rem } h2 { font-size: 1.1rem; margin: 1.8rem 0 .6rem }
h3 { font-size: 1rem; margin: 0 0 .6rem } b { color: var(--tone) } p { margin: .3rem 0 }
small, footer, h3 span { color: var(--soft); font-weight: normal } footer { margin-top: 2rem; font-size: .85rem }
section, details { background: var(--card); border: 1px solid var(--rule); border-radius: 8px;
  padding: .8rem 1rem; margin: .6rem 0 }
section[class] { border-left: 4px solid var(--tone) } summary { cursor: pointer; font-weight: 600 }
details section { border-width: 1px 0 0; border-radius: 0; padding: .8rem 0 0 }
code, pre { font: .85rem/1.5 ui-monospace, monospace }
pre { margin: 0; padding: .15rem .6rem; white-space: pre-wrap; background: var(--page) }
.row { display: grid; grid-template-columns: 6.5rem 1fr; margin: .1rem 0 } .row span:first-child { color: var(--soft) }
.way ol, .way ul { list-style: none; margin: 0; padding: 0; display: flex; flex-wrap: wrap }
.way ol { gap: .5rem 0 } .way ol li { display: flex; align-items: center; min-width: 0 }
.way ol code, .way ul li { border: 1px solid var(--rule); border-radius: 6px; padding: .35rem .6rem }
.way ol li::after { content: "\2192"; padding: 0 .5rem; color: var(--soft) }
.way ol li:last-child::after { content: "\2935" }
.way ul { gap: .5rem; margin-top: .6rem } .way ul small { display: block }
.way ul li { flex: 1 1 24rem; min-width: 0; border: 2px solid var(--tone) }
.way ul .loses { --tone: var(--soft); border: 1px dashed var(--soft) }
@media (max-width: 44rem) { .way ol { gap: 0 } .way ul { margin: 0 }
  .way ol li { flex: 100%; flex-direction: column; align-items: stretch }
  .way ol li:nth-child(n)::after { content: "\2193"; text-align: center }
  .row { grid-template-columns: 1fr } .row span + span { padding-left: .8rem } }
)";

std::string safe(std::string_view text) {
  std::string result;
  for (const char each : text) {
    result += contains("<>&\"'", {&each, 1}) ? fmt::format("&#{};", static_cast<int>(each))
                                             : std::string(1, each);
  }
  return result;
}

// What comes before the colon takes the colour.
std::string heading(const std::string& title) {
  return fmt::format("<b>{}:</b> {}", safe(before(title, ": ")), safe(after(title, ": ")));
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
              : folded(fmt::format("{} more libraries and tools", std::ssize(ways) - open), rest));
}

}  // namespace

std::string as_html(const Posting& posting) {
  std::string html = fmt::format(
      "<!doctype html>\n<html lang=en><meta charset=utf-8>\n"
      "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
      "<meta http-equiv=Content-Security-Policy "
      "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
      "<title>gpuwhy: {0}</title>\n<style>{1}</style>\n<body><h1 class={0}>{2}</h1>\n",
      name_of(posting.verdict), kStyle, heading(posting.headline));
  const auto add = [&](std::string_view style, const Section& section) {
    html += fmt::format("<section class={}><h3>{}</h3>\n{}</section>\n", style,
                        heading(section.title), of_lines(section.lines));
  };
  for (const auto& [severity, finding] : posting.findings) {
    add(name_of(severity), finding);
  }
  for (const Section& unknown : posting.unknowns) {
    add(unknown.title.starts_with("unknown") ? "unknown" : "note", unknown);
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
