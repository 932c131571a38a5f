#include <cmath>
#include <string>

#include "catch.h"
#include "io/records/dates.h"
#include "io/records/numbers.h"

namespace joist::internal {
namespace {

using test::HasText;

TEST_CASE("a number that can mean only one thing is read whatever its marks") {
  for (const char* text :
       {"-1234.5", "-1234,5", "-1,234.5", "-1.234,5", "-1 234,5", "-1'234.50", "-1\u00a0234,5",
        "\u22121234.5", "(1,234.5)", "-1.2345e3", "-12345E-1"}) {
    CAPTURE(text);
    CHECK(ParseDouble(text, MarkRule::kEither) == -1234.5);
  }
  CHECK(ParseDouble("0,125", MarkRule::kEither) == 0.125);
  CHECK(ParseDouble("+.5", MarkRule::kEither) == 0.5);
  CHECK(ParseInteger("1.234.567", MarkRule::kEither) == 1'234'567);
  CHECK(std::isnan(ParseDouble("NaN", MarkRule::kComma)));
}

TEST_CASE("a number that can mean two things needs to be settled") {
  CHECK(ParseDouble("1.250", MarkRule::kPoint) == 1.25);
  CHECK(ParseDouble("1.250", MarkRule::kComma) == 1250);
  CHECK(ParseDouble("1,250", MarkRule::kPoint) == 1250);
  CHECK(ParseDouble("1,250", MarkRule::kComma) == 1.25);
  CHECK(ParseDouble("1.250", MarkRule::kProbablyPoint) == 1.25);
  CHECK_THROWS_WITH(ParseDouble("1.250", MarkRule::kEither), HasText("is ambiguous"));
  CHECK_THROWS_WITH(ParseDouble("1,250", MarkRule::kProbablyPoint), HasText("is ambiguous"));
  CHECK_THROWS_WITH(ParseInteger("1.000", MarkRule::kProbablyPoint), HasText("is ambiguous"));
  CHECK_THROWS_WITH(ParseDouble("1,5", MarkRule::kPoint), HasText("the decimal point"));
  CHECK_THROWS_WITH(ParseDouble("1.5", MarkRule::kComma), HasText("the decimal comma"));
}

TEST_CASE("what is not wholly a number is refused") {
  for (const char* text : {"12 kg", "$5", "5%", "5-", "--5", "1,23,4", "1 2", "0x10", "1e", ".",
                           "(-5)", "1.2.3", "#DIV/0!"}) {
    CAPTURE(text);
    CHECK_THROWS_WITH(ParseDouble(text, MarkRule::kProbablyPoint), HasText("is not a number"));
  }
  CHECK_THROWS_WITH(ParseDouble("1e999", MarkRule::kPoint), HasText("out of range"));
  CHECK_THROWS_WITH(ParseFloat("1e39", MarkRule::kPoint), HasText("out of range"));
}

TEST_CASE("an integer is never rounded") {
  CHECK(ParseInteger("9007199254740993.00", MarkRule::kPoint) == 9'007'199'254'740'993);
  CHECK(ParseInteger("-9,223,372,036,854,775,808", MarkRule::kPoint) == INT64_MIN);
  CHECK(ParseInteger("1.20e1", MarkRule::kPoint) == 12);
  CHECK_THROWS_WITH(ParseInteger("12.5", MarkRule::kPoint), HasText("not a whole number"));
  CHECK_THROWS_WITH(ParseInteger("1e-9", MarkRule::kPoint), HasText("not a whole number"));
  CHECK_THROWS_WITH(ParseInteger("1.23457E+11", MarkRule::kPoint), HasText("lost digits"));
  CHECK_THROWS_WITH(ParseInteger("9223372036854775808", MarkRule::kPoint), HasText("range"));
}

constexpr int64_t kJanuary31 = 1'706'659'200'000;  // Of 2024.
constexpr int64_t kHour = 3'600'000;

int64_t MillisOf(const std::string& text, std::optional<DateOrder> order = std::nullopt,
                 const absl::TimeZone& zone = absl::UTCTimeZone()) {
  return ParseTimestamp(text, order, zone).millis();
}

TEST_CASE("dates and times are read in their usual spellings") {
  for (const std::string date : {"2024-01-31", "2024/1/31", "31.01.2024", "31/1/2024", "1/31/2024",
                                 "31 Jan 2024", "31-JAN-2024", "Wed, 31 January 2024",
                                 "January 31st, 2024", "Jan. 31, 2024", "31. 1. 2024"}) {
    CAPTURE(date);
    CHECK(MillisOf(date) == kJanuary31);
    for (const char* time : {"T21:30:00Z", " 21:30", " 9:30 PM", ", 9:30:00\u202fpm", " 21:30 UTC",
                             "T22:30:00+01:00", " 16:00:00 -0530", " 23:30 GMT+2"}) {
      CAPTURE(time);
      CHECK(MillisOf(date + time) == kJanuary31 + 43 * kHour / 2);
    }
  }
  CHECK(MillisOf("2024-01-31 12:00:00.5 AM") == kJanuary31 + 500);
  CHECK(MillisOf("2024-01-31T00:00:00.123999Z") == kJanuary31 + 123);
}

TEST_CASE("a date that is ambiguous, impossible or unknown is refused") {
  CHECK(MillisOf("01/02/2024", DateOrder::kDayFirst) == kJanuary31 + 24 * kHour);
  CHECK(MillisOf("02/01/2024", DateOrder::kMonthFirst) == kJanuary31 + 24 * kHour);
  CHECK_THROWS_WITH(MillisOf("01/02/2024"), HasText("is ambiguous"));
  CHECK_THROWS_WITH(MillisOf("1/31/2024", DateOrder::kDayFirst), HasText("have the day first"));
  for (const char* text : {"2023-02-29", "2024-13-01", "13/14/2024", "2024-01-31 25:00"}) {
    CHECK_THROWS_WITH(MillisOf(text), HasText("does not exist"));
  }
  for (const char* text : {"31/01/24", "45322", "2024-01-31 10:00 EST", "2024-01-31 13:00 PM",
                           "2024-01-31 09:00-17:00"}) {
    CHECK_THROWS_WITH(MillisOf(text), HasText("not a date in a known form"));
  }
}

TEST_CASE("a time zone holds for times that name none, unless its clocks are changing") {
  absl::TimeZone berlin;
  REQUIRE(absl::LoadTimeZone("Europe/Berlin", &berlin));
  CHECK(MillisOf("2024-01-31 01:00", {}, berlin) == kJanuary31);
  CHECK(MillisOf("2024-01-31 00:00Z", {}, berlin) == kJanuary31);
  CHECK_THROWS_WITH(MillisOf("2024-03-31 02:30", {}, berlin), HasText("skipped or repeated"));
  CHECK_THROWS_WITH(MillisOf("2024-10-27 02:30", {}, berlin), HasText("skipped or repeated"));
}

}  // namespace
}  // namespace joist::internal
