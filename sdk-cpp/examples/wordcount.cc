// Counts how often each word occurs in some text files.

#include <joist/joist.h>

int main(int argc, char** argv) {
  joist::Init(argc, argv);
  std::string input;
  std::string output;
  joist::OptionParser parser("Counts how often each word occurs in some text files.");
  parser.Required("input", input, "The files to read: a path or a glob");
  parser.Required("output", output, "The prefix of the files to write");

  const auto format = [](const std::pair<std::string, int64_t>& count) {
    return count.first + ": " + std::to_string(count.second);
  };

  joist::Pipeline pipeline(parser.Parse(argc, argv));
  const auto words = pipeline | joist::ReadText(input) | joist::Tokenize("A-Za-z'");
  words | joist::Count() | joist::Map(format) | joist::WriteText(output);
  return pipeline.Run().Report();
}
