// Offers two C++ transforms to pipelines in any of Beam's languages. From Python:
//
//   lines | beam.SchemaAwareExternalTransform("joist:example:count_words:v1", "localhost:8097")

#include <joist/expansion_service.h>
#include <joist/joist.h>

struct Line {
  static constexpr std::array kFieldNames{"text"};
  std::string text;
};

struct WordCount {
  static constexpr std::array kFieldNames{"word", "occurrences"};
  std::string word;
  int64_t occurrences = 0;
};

// A served transform's fields are its configuration.
struct SplitWords {
  static constexpr std::array kFieldNames{"letters"};

  joist::PCollection<std::string> Expand(const joist::PCollection<std::string>& texts) const {
    return texts | joist::Tokenize(letters.value_or("A-Za-z'"));
  }

  std::optional<std::string> letters;
};

struct CountWords {
  static constexpr std::array kFieldNames{"letters"};

  joist::PCollection<WordCount> Expand(const joist::PCollection<Line>& lines) const {
    const auto as_row = [](const std::pair<std::string, int64_t>& count) {
      return WordCount{count.first, count.second};
    };
    const auto texts = lines | joist::Map([](const Line& line) { return line.text; });
    return texts | SplitWords{letters} | joist::Count() | joist::Map(as_row);
  }

  std::optional<std::string> letters;
};

int main(int argc, char** argv) {
  joist::Init(argc, argv);
  std::string address = "localhost:8097";
  joist::OptionParser parser("Serves transforms that split text into words, and count them.");
  parser.Optional("listen", address, "HOST:PORT to serve on. Port 0 picks a free one");

  joist::ExpansionService service(parser.Parse(argc, argv));
  service.Add<SplitWords>("joist:example:split_words:v1", "The words of each string.");
  service.Add<CountWords>("joist:example:count_words:v1", "How often each word occurs.");
  return service.Serve(address);
}
