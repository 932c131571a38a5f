// Reads files in one format and writes them in another, for integration/python/files.

#include <array>
#include <optional>
#include <string>

#include "joist/io/csv.h"
#include "joist/io/json_lines.h"
#include "joist/io/text.h"
#include "joist/options.h"
#include "joist/pipeline.h"

namespace {

struct Payment {
  static constexpr std::array kFieldNames{"id", "name", "amount", "day"};

  int64_t id = 0;
  std::string name;
  std::optional<double> amount;
  joist::Timestamp day;
};

struct Flags {
  std::string input;
  std::string output;
  std::string from = "text";
  std::string to = "jsonl";
  std::string suffix;
  std::string rejects;
  std::string time_zone = "UTC";
};

template <typename Reader>
joist::PCollection<Payment> Read(const joist::Pipeline& pipeline, const Flags& flags) {
  const Reader reader = Reader(flags.input).WithTimeZone(flags.time_zone);
  if (flags.rejects.empty()) return pipeline | reader;
  const auto [payments, rejects] = pipeline | reader.WithDeadLetters();
  rejects | joist::Named("WriteRejects", joist::WriteJsonLines(flags.rejects));
  return payments;
}

void Convert(const joist::Pipeline& pipeline, const Flags& flags) {
  if (flags.from == "text") {
    pipeline | joist::ReadText(flags.input) |
        joist::WriteText(flags.output).WithShards(1).WithSuffix(flags.suffix);
    return;
  }
  const auto payments = flags.from == "csv" ? Read<joist::ReadCsv<Payment>>(pipeline, flags)
                                            : Read<joist::ReadJsonLines<Payment>>(pipeline, flags);
  if (flags.to == "csv") {
    payments | joist::WriteCsv(flags.output).WithShards(2).WithByteOrderMark();
  } else {
    payments | joist::WriteJsonLines(flags.output);
  }
}

}  // namespace

int main(int argc, char** argv) {
  joist::Init(argc, argv);
  Flags flags;
  joist::OptionParser parser("Copies lines of text, or converts payments.");
  parser.Required("input", flags.input, "The files to read: a path or a glob");
  parser.Required("output", flags.output, "The prefix of the files to write");
  parser.Optional("from", flags.from, "text, csv or jsonl");
  parser.Optional("to", flags.to, "For payments: csv or jsonl");
  parser.Optional("suffix", flags.suffix, "For text: the suffix of the file to write");
  parser.Optional("rejects", flags.rejects, "The prefix of the files for bad records");
  parser.Optional("time_zone", flags.time_zone, "For times that name none");

  const joist::Pipeline pipeline(parser.Parse(argc, argv));
  Convert(pipeline, flags);
  return pipeline.Run().Report();
}
