// What the manual's C++ snippets use without declaring it. test_manual.py compiles each snippet in
// a namespace inside that of its page, so a page's names hide the common ones.

#include <joist/foreign_transform.h>
#include <joist/io/csv.h>
#include <joist/io/json_lines.h>
#include <joist/io/kafka.h>
#include <joist/joist.h>

class Money {
 public:
  Money() = default;
  explicit Money(int64_t cents);
  int64_t cents() const;
};

namespace fragments {

using namespace joist;
using namespace std::chrono_literals;

extern int argc;
extern char** argv;
extern OptionParser parser;
extern Pipeline pipeline;
extern std::string input;
extern PCollection<int> numbers;
extern PCollection<std::string> lines;
extern PTable<std::string, int64_t> scores;

namespace programming_guide {
extern int limit;
extern PCollection<int> limits;
extern PCollection<int64_t> ends;
}  // namespace programming_guide

namespace streaming {
struct Score {
  std::string team;
  int64_t points;
  Timestamp time;
};
using OrderId = int64_t;
enum class Event { kPlaced, kPaid };
extern PCollection<Score> scores;
}  // namespace streaming

namespace transforms {
struct Message {
  std::string id;
};
struct Order {
  std::string user;
  int64_t cents;
};
extern PCollection<Message> messages;
extern PCollection<Order> orders;
extern PCollection<double> prices;
}  // namespace transforms

namespace cross_language {
struct Row {
  static constexpr std::array kFieldNames{"text"};
  std::string text;
};
using Line = Row;
using Purchase = Row;
using Sale = Row;
using WordCount = Row;
extern std::string service;
extern ForeignTransform split;
extern PCollection<Sale> sales;
extern PCollection<int64_t> limit;
}  // namespace cross_language

}  // namespace fragments
