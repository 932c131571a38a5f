// Counts how often each word occurs in some text files.

#include <joist/joist.h>

bool IsLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '\''; }

void SplitWords(std::string_view line, joist::Emitter<std::string>& emit) {
  for (size_t start = 0, end = 0; start < line.size(); start = ++end) {
    while (end < line.size() && IsLetter(line[end])) ++end;
    if (end > start) emit(line.substr(start, end - start));
  }
}

int main(int argc, char** argv) {
  joist::Init(argc, argv);
  std::string input;
  std::string output;
  joist::OptionParser parser("Counts how often each word occurs in some text files.");
  parser.Required("input", input, "The files to read: a path or a glob");
  parser.Required("output", output, "The prefix of the files to write");

  joist::Pipeline pipeline(parser.Parse(argc, argv));
  const auto lines = pipeline | joist::ReadText(input);
  const auto counts = lines |
                      joist::FlatMap([](std::string_view line, joist::Emitter<std::string>& emit) {
                        SplitWords(line, emit);
                      }) |
                      joist::Count();
  counts | joist::Map([](const auto& count) {
    return count.first + ": " + std::to_string(count.second);
  }) | joist::WriteText(output);
  return pipeline.Run().Report();
}
