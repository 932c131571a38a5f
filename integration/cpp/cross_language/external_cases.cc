// The Python transforms are those of integration/python/cross_language/python_transforms.py.

#include <chrono>

#include "cases.h"
#include "joist/testing/assert_that.h"
#include "joist/transforms/count.h"
#include "joist/transforms/external.h"

namespace joist::test {
namespace {

using Strings = std::vector<std::string>;

struct Words {
  static constexpr std::array kFieldNames{"words"};
  Strings words;
};

struct Word {
  static constexpr std::array kFieldNames{"words"};
  std::string text;
};

ForeignTransform Python(const std::string& name, Arguments arguments = {}) {
  return PythonTransform("cross_language.python_transforms." + name, std::move(arguments));
}

PCollection<std::string> Texts(const Pipeline& pipeline, Strings texts) {
  return pipeline | Create(std::move(texts));
}

PCollection<Sale> Sales(const Pipeline& pipeline) {
  return pipeline | Create<Sale>({{"tea", 250, "SPRING"}, {"jam", -40}, {"ham", 900}});
}

void Expect(const PCollection<std::string>& texts, const Strings& expected) {
  texts | AssertThat(HasElements(expected));
}

void Expect(const PCollection<Sale>& sales, const Strings& expected) {
  const auto describe = [](const Sale& sale) {
    return sale.item + " " + std::to_string(sale.cents) + " " + sale.coupon.value_or("-");
  };
  Expect(sales | Map(describe), expected);
}

// "word count@start", where the last is the second at which the window starts.
PCollection<std::string> Counts(const PCollection<std::string>& words) {
  const auto describe = [](const std::pair<std::string, int64_t>& count, const ElementInfo& info) {
    std::string text = count.first + " " + std::to_string(count.second);
    if (info.window == ElementInfo().window) return text;
    return text + "@" + std::to_string(info.window.start.millis() / 1000);
  };
  return words | Count() | Map(describe);
}

void SeveralInputsAndOutputs(const Pipeline& pipeline, const Services& services) {
  const auto [dear, cheap] =
      pipeline | External<std::string, Sale>(
                     services.python, Python("SplitByPrice", Arguments().Set("surcharge", 5)))
                     .WithInput("sales", Sales(pipeline))
                     .WithInput("limit", pipeline | Create<int64_t>({255}))
                     .WithOutputs("dear", "cheap");
  Expect(cheap, {"tea 255 SPRING", "jam -35 -"});
  Expect(dear, {"ham"});
}

void ByUrn(const Pipeline& pipeline, const Services& services) {
  const auto raw = UrnTransform("test:raw_suffix", Bytes{"!"});
  const auto configured = UrnTransform("test:suffix", Arguments().Set("suffix", "?"));
  Expect(Texts(pipeline, {"a", "b"}) | External<std::string>(services.python, raw) |
             External<std::string>(services.python, configured),
         {"a!?", "b!?"});
}

// Python gives each word the timestamp of its length, and then windows of two seconds.
void WindowedByPython(const Pipeline& pipeline, const Services& services) {
  const auto words = Texts(pipeline, {"a", "bb", "bb", "ccc", "dddd"}) |
                     External<std::string>(services.python, Python("WindowByLength"));
  Expect(Counts(words), {"a 1@0", "bb 2@2", "ccc 1@2", "dddd 1@4"});
}

void WindowedByCpp(const Pipeline& pipeline, const Services& services) {
  const auto by_length = [](const std::string& word) {
    return Timestamp::FromMillis(1000 * std::ssize(word));
  };
  const auto words = Texts(pipeline, {"a", "bb", "ccc", "dddd"}) | WithTimestamps(by_length) |
                     WindowInto(FixedWindows{std::chrono::seconds(2)});
  Expect(words | External<std::string>(services.python, Python("JoinEachWindow")),
         {"a", "bb ccc", "dddd"});
}

void Unchanged(const Pipeline& pipeline, const Services& services) {
  const auto call = External<std::string>(services.python, Python(services.transform));
  Expect(Texts(pipeline, {"a", "b"}) | call, {"a", "b"});
}

void Repriced(const Pipeline& pipeline, const Services& services) {
  Expect(Sales(pipeline) | External<Sale>(services.python, Python(services.transform)), {});
}

void AnotherCppProgram(const Pipeline& pipeline, const Services& services) {
  const auto split = SchemaTransform(services.transform, Arguments().Set("letters", "a-z"));
  Expect(Texts(pipeline, {"to be", "or-not"}) | External<std::string>(services.cpp, split),
         {"to", "be", "or", "not"});
}

void Impatient(const Pipeline& pipeline, const Services& services) {
  const auto call = External<>(services.python, Python(services.transform));
  pipeline | call.WithTimeout(std::chrono::milliseconds(200));
}

// Python splits lines into lists of words, Java makes a row of each word, and C++ counts them.
void ThreeLanguages(const Pipeline& pipeline, const Services& services) {
  const auto explode = SchemaTransform("beam:schematransform:org.apache.beam:yaml:explode:v1",
                                       Arguments().Set("fields", Strings{"words"}));
  const auto words = Texts(pipeline, {"to be or", "not to be"}) |
                     External<Words>(services.python, Python("SplitIntoRows")) |
                     External<Word>(services.java, explode);
  Expect(Counts(words | Map([](const Word& word) { return word.text; })),
         {"to 2", "be 2", "or 1", "not 1"});
}

void JavaSource(const Pipeline& pipeline, const Services& services) {
  const Arguments range = Arguments().Set("start", int64_t{3}).Set("stop", int64_t{6});
  const auto numbers =
      pipeline | External<int64_t>(services.java, UrnTransform(services.transform, range));
  Expect(numbers | Map([](int64_t number) { return std::to_string(number); }), {"3", "4", "5"});
}

}  // namespace

const std::map<std::string, ExternalCase>& ExternalCases() {
  static const std::map<std::string, ExternalCase> kCases{
      {"several_inputs_and_outputs", SeveralInputsAndOutputs},
      {"by_urn", ByUrn},
      {"windowed_by_python", WindowedByPython},
      {"windowed_by_cpp", WindowedByCpp},
      {"unchanged", Unchanged},
      {"repriced", Repriced},
      {"another_cpp_program", AnotherCppProgram},
      {"impatient", Impatient},
      {"three_languages", ThreeLanguages},
      {"java_source", JavaSource}};
  return kCases;
}

}  // namespace joist::test
