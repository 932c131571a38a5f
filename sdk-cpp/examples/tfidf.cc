// Scores how typical each word is of each document. An input line is a document: its name, a tab,
// and its text, whose words are separated by blanks. An output line is word, name and score.

#include <cmath>
#include <map>
#include <sstream>
#include <stdexcept>

#include <joist/joist.h>

struct Usage {
  std::string document;
  double frequency = 0;  // The word's share of the document's words.
};

struct TermFrequencies {
  void Process(const std::string& line, joist::Emitter<std::pair<std::string, Usage>>& emit) const {
    const size_t tab = line.find('\t');
    if (tab == std::string::npos) throw std::invalid_argument("a line has no tab: " + line);

    std::map<std::string, double> counts;
    double total = 0;
    std::istringstream text(line.substr(tab + 1));
    for (std::string word; text >> word; ++total) ++counts[word];
    for (const auto& [word, count] : counts) emit({word, {line.substr(0, tab), count / total}});
  }
};

struct Score {
  std::string operator()(const std::pair<std::string, std::pair<Usage, int64_t>>& joined,
                         int64_t all_documents) const {
    const auto& [usage, documents] = joined.second;
    const double rarity = std::log(static_cast<double>(all_documents) / documents);
    return joined.first + "\t" + usage.document + "\t" + std::to_string(usage.frequency * rarity);
  }
};

int main(int argc, char** argv) {
  joist::Init(argc, argv);
  std::string input;
  std::string output;
  joist::OptionParser parser("Computes TF-IDF scores for documents, one a line: NAME<tab>TEXT.");
  parser.Required("input", input, "The files to read: a path or a glob");
  parser.Required("output", output, "The prefix of the files to write");

  joist::Pipeline pipeline(parser.Parse(argc, argv));
  const auto documents = pipeline | joist::ReadText(input);
  const auto usages = documents | joist::ParDo(TermFrequencies());
  const auto joined = usages | joist::InnerJoin(usages | joist::CountPerKey());
  const auto document_count = joist::AsSingleton(documents | joist::CountGlobally());
  joined | joist::Map(Score(), document_count) | joist::WriteText(output);
  return pipeline.Run().Report();
}
