#include "kit/report.h"

#include <algorithm>
#include <sstream>

#include <boost/property_tree/ptree.hpp>
#include <boost/property_tree/xml_parser.hpp>
#include <nlohmann/json.hpp>

#include "joist/model/format.h"
#include "joist/model/utf8.h"

namespace joist::internal::conformance {
namespace {

using Json = nlohmann::ordered_json;
using Xml = boost::property_tree::ptree;

constexpr size_t kMaxShownDetail = 400;

struct Tally {
  size_t Count(Outcome outcome) const {
    return std::count_if(results.begin(), results.end(), [&](const CaseResult& result) {
      return result.verdict.outcome == outcome;
    });
  }
  size_t passed() const { return Count(Outcome::kPassed); }
  size_t failed() const { return results.size() - passed(); }

  std::string group;
  Results results;
};

std::vector<Tally> ByGroup(const Results& results) {
  std::vector<Tally> groups;
  for (const CaseResult& result : results) {
    const std::string group = result.name.substr(0, result.name.find('/'));
    if (groups.empty() || groups.back().group != group) groups.push_back({group});
    groups.back().results.push_back(result);
  }
  return groups;
}

const char* OutcomeOf(const CaseResult& result) {
  return kOutcomeNames.at(static_cast<size_t>(result.verdict.outcome));
}

// A runner's message may hold anything, but XML and terminals take no control characters.
std::string Printable(const std::string& text) {
  std::string printable = ToValidUtf8(text);
  const auto is_control = [](unsigned char c) { return c < ' '; };
  std::replace_if(printable.begin(), printable.end(), is_control, ' ');
  return printable;
}

std::string TableRow(const Tally& tally) {
  std::string row = Format("{:<10}{:>6}", tally.group, tally.results.size());
  for (size_t i = 0; i < kOutcomeNames.size(); ++i) {
    row += Format("{:>14}", tally.Count(static_cast<Outcome>(i)));
  }
  return row + "\n";
}

void AddCounts(const Tally& tally, Xml& element) {
  const size_t wrong = tally.Count(Outcome::kWrongResult);
  element.put("<xmlattr>.name", tally.group);
  element.put("<xmlattr>.tests", tally.results.size());
  element.put("<xmlattr>.failures", wrong);
  element.put("<xmlattr>.errors", tally.failed() - wrong);
}

void AddTestCase(const CaseResult& result, const std::string& group, Xml& suite) {
  Xml& test = suite.add("testcase", "");
  test.put("<xmlattr>.classname", group);
  test.put("<xmlattr>.name", result.name);
  test.put("<xmlattr>.time", Format("{:.3f}", result.seconds));
  const Outcome outcome = result.verdict.outcome;
  if (outcome == Outcome::kPassed) return;
  Xml& problem = test.add(outcome == Outcome::kWrongResult ? "failure" : "error", "");
  problem.put("<xmlattr>.type", OutcomeOf(result));
  problem.put("<xmlattr>.message", Printable(result.verdict.detail));
}

}  // namespace

std::string ToText(const CaseResult& result) {
  std::string line = Format("{:<14}{}\n", OutcomeOf(result), result.name);
  const std::string& detail = result.verdict.detail;
  if (detail.empty()) return line;
  return Format("{}{:<16}{}{}\n", line, "", Printable(detail.substr(0, kMaxShownDetail)),
                detail.size() > kMaxShownDetail ? "..." : "");
}

std::string ToTable(const Results& results) {
  std::string table = Format("{:<10}{:>6}{:>14}\n", "group", "cases", fmt::join(kOutcomeNames, ""));
  for (const Tally& tally : ByGroup(results)) table += TableRow(tally);
  const Tally all{"all", results};
  return Format("{}{}\n{} passed, {} failed\n", table, TableRow(all), all.passed(), all.failed());
}

std::string ToJson(const Results& results) {
  const Tally all{"all", results};
  Json report = {{"passed", all.passed()}, {"failed", all.failed()}};
  for (const Tally& tally : ByGroup(results)) {
    for (size_t i = 0; i < kOutcomeNames.size(); ++i) {
      report["groups"][tally.group][kOutcomeNames.at(i)] = tally.Count(static_cast<Outcome>(i));
    }
  }
  for (const CaseResult& result : results) {
    report["cases"].push_back({{"name", result.name},
                               {"outcome", OutcomeOf(result)},
                               {"detail", ToValidUtf8(result.verdict.detail)},
                               {"seconds", result.seconds}});
  }
  return report.dump(2) + "\n";
}

std::string ToJUnit(const Results& results) {
  Xml document;
  Xml& suites = document.add("testsuites", "");
  AddCounts({"joist conform", results}, suites);
  for (const Tally& tally : ByGroup(results)) {
    Xml& suite = suites.add("testsuite", "");
    AddCounts(tally, suite);
    for (const CaseResult& result : tally.results) AddTestCase(result, tally.group, suite);
  }
  std::ostringstream text;
  write_xml(text, document, boost::property_tree::xml_writer_make_settings<std::string>(' ', 2));
  return text.str();
}

}  // namespace joist::internal::conformance
