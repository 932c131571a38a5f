// Figure 4 of "FlumeJava: Easy, Efficient Data-Parallel Pipelines" (PLDI 2010), with its letters.

#include <charconv>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "joist/joist.h"
#include "workloads.h"

namespace joist::bench {
namespace {

using Entry = std::pair<int64_t, int64_t>;
using Amounts = Iterable<int64_t>;

int64_t ParseNumber(std::string_view text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    throw std::runtime_error("'" + std::string(text) + "' is not a number");
  }
  return number;
}

struct Parse {
  void Process(std::string_view line, Emitter<Entry>& emit) {
    const size_t comma = line.find(',');
    emit({ParseNumber(line.substr(0, comma)), ParseNumber(line.substr(comma + 1))});
    *bytes += std::ssize(line) + 1;
  }

  void FinishBundle() {
    static const Counter file_bytes("bench", "file_bytes");
    file_bytes.Add(std::exchange(*bytes, 0));
  }

  Transient<int64_t> bytes;
};

struct Scale {
  Entry operator()(const Entry& entry) const { return {entry.first, entry.second * factor}; }

  int64_t factor = 1;
};

std::string SumOf(const Amounts& amounts) {
  int64_t sum = 0;
  for (const int64_t amount : amounts) sum += amount;
  return std::to_string(sum);
}

}  // namespace

void FlumeExample(const PBegin& begin, const Settings& settings) {
  const auto read = [&](const std::string& number) {
    return begin | Named("Input" + number, ReadText(settings.input + number)) |
           Named("Parse" + number, ParDo(Parse()));
  };
  const auto format_entry = [](const Entry& entry) {
    return std::to_string(entry.first) + "," + std::to_string(entry.second);
  };
  const auto format_sums =
      [](const std::pair<int64_t, std::tuple<Amounts, Amounts, Amounts>>& row) {
        const auto& [first, second, third] = row.second;
        return std::to_string(row.first) + "," + SumOf(first) + "," + SumOf(second) + "," +
               SumOf(third);
      };

  const auto a = read("1") | Named("A", Map(Scale{2}));
  const auto b = read("2") | Named("B", Map(Scale{3}));
  const auto c = read("3") | Named("C", Map(Scale{5}));
  const auto d = b | Flatten(c) | Named("D", Map(Scale{7}));
  const auto e = read("4") | Keys() | Count() | Named("E", Map(Scale{11}));
  const auto f = a | Named("Join", CoGroupByKey(d, e)) | Named("F", Map(format_sums));

  a | Named("Format", Map(format_entry)) |
      Named("Output1", WriteText(settings.output + "/mapped/part"));
  f | Named("Output2", WriteText(settings.output + "/joined/part"));
}

}  // namespace joist::bench
