// The median amount of each user, from CSV lines of the form user,item,timestamp_ms,amount.

#include <algorithm>
#include <charconv>
#include <stdexcept>

#include <joist/joist.h>

int64_t ParseNumber(std::string_view field) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), number);
  if (error != std::errc() || end != field.data() + field.size()) {
    throw std::invalid_argument("not a number: '" + std::string(field) + "'");
  }
  return number;
}

struct UserAndAmount {
  std::pair<int64_t, int64_t> operator()(std::string_view line) const {
    const size_t first_comma = line.find(',');
    const size_t last_comma = line.rfind(',');
    if (first_comma == last_comma) {
      throw std::invalid_argument("not an event: '" + std::string(line) + "'");
    }
    return {ParseNumber(line.substr(0, first_comma)), ParseNumber(line.substr(last_comma + 1))};
  }
};

struct LowerMedian {
  std::string operator()(const std::pair<int64_t, joist::Iterable<int64_t>>& group) const {
    std::vector<int64_t> amounts = group.second.ToVector();
    const auto median = amounts.begin() + (std::ssize(amounts) - 1) / 2;
    std::nth_element(amounts.begin(), median, amounts.end());
    return std::to_string(group.first) + "," + std::to_string(*median);
  }
};

int main(int argc, char** argv) {
  joist::Init(argc, argv);
  std::string input;
  std::string output;
  joist::OptionParser parser("Finds the median amount of each user in some CSV files.");
  parser.Required("input", input, "The files to read: a path or a glob");
  parser.Required("output", output, "The prefix of the files to write");

  joist::Pipeline pipeline(parser.Parse(argc, argv));
  const auto amounts = pipeline | joist::ReadText(input) | joist::Map(UserAndAmount());
  amounts | joist::GroupByKey() | joist::Map(LowerMedian()) | joist::WriteText(output);
  return pipeline.Run().Report();
}
