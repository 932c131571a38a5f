#include "io/records/dates.h"

#include <array>
#include <span>
#include <utility>

#include "io/records/bad_value.h"
#include "io/records/text_cursor.h"
#include "joist/model/format.h"

namespace joist::internal {
namespace {

constexpr std::array<std::string_view, 12> kMonths{"January",   "February", "March",    "April",
                                                   "May",       "June",     "July",     "August",
                                                   "September", "October",  "November", "December"};
constexpr std::array<std::string_view, 7> kWeekdays{"Monday", "Tuesday",  "Wednesday", "Thursday",
                                                    "Friday", "Saturday", "Sunday"};

struct WrittenTime {
  int year = 0;
  int month = 0;
  int day = 0;
  bool is_order_open = false;  // If so, the first number is in `day`.
  int hour = 0;
  int minute = 0;
  int second = 0;
  int millisecond = 0;
  std::optional<int> offset_minutes;
};

// Each Take function returns whether it found its part. If not, the cursor is of no more use.

bool TakeNumber(TextCursor& text, size_t min_digits, size_t max_digits, int& number) {
  const std::string_view digits = text.TakeDigits();
  if (digits.size() < min_digits || digits.size() > max_digits) return false;
  number = 0;
  for (const char digit : digits) number = 10 * number + (digit - '0');
  return true;
}

bool TakeYear(TextCursor& text, int& year) { return TakeNumber(text, 4, 4, year); }
bool TakeSmall(TextCursor& text, int& number) { return TakeNumber(text, 1, 2, number); }

// A name or its first three or more letters. `number` counts from 1.
bool TakeName(TextCursor& text, std::span<const std::string_view> names, int& number) {
  const std::string_view word = text.TakeLetters();
  const auto name = std::ranges::find_if(names, [&](std::string_view whole) {
    return word.size() >= 3 && SameButForCase(word, whole.substr(0, word.size()));
  });
  number = static_cast<int>(name - names.begin()) + 1;
  return name != names.end();
}

bool TakeGap(TextCursor& text) {
  const bool has_mark = text.TakeAny({"-", "/", ".", ","});
  return text.TakeSpace() || has_mark;
}

bool TakeDay(TextCursor& text, int& day) {
  if (!TakeSmall(text, day)) return false;
  text.TakeAny({"st", "nd", "rd", "th"});
  return true;
}

bool TakeYearFirst(TextCursor& text, WrittenTime& time) {
  return TakeYear(text, time.year) && TakeGap(text) && TakeSmall(text, time.month) &&
         TakeGap(text) && TakeSmall(text, time.day);
}

bool TakeYearLast(TextCursor& text, WrittenTime& time) {
  time.is_order_open = true;
  return TakeSmall(text, time.day) && TakeGap(text) && TakeSmall(text, time.month) &&
         TakeGap(text) && TakeYear(text, time.year);
}

bool TakeDayAndName(TextCursor& text, WrittenTime& time) {
  return TakeDay(text, time.day) && TakeGap(text) && TakeName(text, kMonths, time.month) &&
         TakeGap(text) && TakeYear(text, time.year);
}

bool TakeNameAndDay(TextCursor& text, WrittenTime& time) {
  return TakeName(text, kMonths, time.month) && TakeGap(text) && TakeDay(text, time.day) &&
         TakeGap(text) && TakeYear(text, time.year);
}

// Digits beyond the third are dropped.
bool TakeFraction(TextCursor& text, int& millisecond) {
  const std::string_view digits = text.TakeDigits();
  for (size_t i = 0; i < 3; ++i) {
    millisecond = 10 * millisecond + (i < digits.size() ? digits[i] - '0' : 0);
  }
  return !digits.empty();
}

bool TakeClock(TextCursor& text, WrittenTime& time) {
  if (!TakeSmall(text, time.hour) || !text.Take(":") || !TakeNumber(text, 2, 2, time.minute)) {
    return false;
  }
  if (text.Take(":")) {
    if (!TakeNumber(text, 2, 2, time.second)) return false;
    if (text.TakeAny({".", ","}) && !TakeFraction(text, time.millisecond)) return false;
  }
  text.TakeSpace();
  const bool is_afternoon = text.Take("PM");
  if (!is_afternoon && !text.Take("AM")) return true;
  if (time.hour < 1 || time.hour > 12) return false;
  time.hour = time.hour % 12 + (is_afternoon ? 12 : 0);
  text.TakeSpace();
  return true;
}

// Z, UTC, GMT, +01, +0100, +01:00, GMT+1, or nothing.
bool TakeZone(TextCursor& text, WrittenTime& time) {
  if (text.TakeAny({"Z", "UTC", "GMT"})) time.offset_minutes = 0;
  const bool is_behind = text.Take("-");
  if (!is_behind && !text.Take("+")) return true;
  int hours = 0;
  int minutes = 0;
  if (TextCursor compact = text; TakeNumber(compact, 4, 4, hours)) {
    text = compact;
    minutes = hours % 100;
    hours /= 100;
  } else if (!TakeSmall(text, hours) || (text.Take(":") && !TakeNumber(text, 2, 2, minutes))) {
    return false;
  }
  time.offset_minutes = (is_behind ? -1 : 1) * (60 * hours + minutes);
  return hours <= 14 && minutes < 60;  // `09:00-17:00` is a range.
}

bool TakeTimeOfDay(TextCursor& text, WrittenTime& time) {
  return (text.TakeAny({"T", ":", ", ", " at "}) || text.TakeSpace()) && TakeClock(text, time) &&
         TakeZone(text, time);
}

std::optional<WrittenTime> Scan(std::string_view written) {
  TextCursor start(written);
  int weekday = 0;
  if (!TakeName(start, kWeekdays, weekday) || !TakeGap(start)) start = TextCursor(written);
  for (const auto take_date : {TakeYearFirst, TakeYearLast, TakeDayAndName, TakeNameAndDay}) {
    TextCursor text = start;
    WrittenTime time;
    if (take_date(text, time) && (text.done() || (TakeTimeOfDay(text, time) && text.done()))) {
      return time;
    }
  }
  return std::nullopt;
}

std::optional<DateOrder> OrderShownBy(const WrittenTime& time) {
  if (!time.is_order_open || (time.day > 12) == (time.month > 12)) return std::nullopt;
  return time.day > 12 ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
}

void SettleOrder(std::string_view text, std::optional<DateOrder> order, WrittenTime& time) {
  if (!time.is_order_open || time.day == time.month) return;
  const std::optional<DateOrder> shown = OrderShownBy(time);
  if (order && shown && order != shown) {
    throw BadValue(
        Format("{} does not have the {} first, as this file is read. WithDateOrder() changes that",
               Excerpt(text), order == DateOrder::kDayFirst ? "day" : "month"));
  }
  if (!order && !shown && time.day <= 12) {
    throw BadValue(
        Format("{} is ambiguous: the day or the month may be first. Say which with WithDateOrder()",
               Excerpt(text)));
  }
  if ((order ? order : shown) == DateOrder::kMonthFirst) std::swap(time.day, time.month);
}

}  // namespace

std::optional<DateOrder> OrderShownBy(std::string_view text) {
  const std::optional<WrittenTime> time = Scan(text);
  return time ? OrderShownBy(*time) : std::nullopt;
}

Timestamp ParseTimestamp(std::string_view text, std::optional<DateOrder> order,
                         const absl::TimeZone& zone) {
  std::optional<WrittenTime> time = Scan(text);
  if (!time) {
    throw BadValue(
        Format("{} is not a date in a known form, such as 2024-01-31 or 2024-01-31T09:30:00+01:00",
               Excerpt(text)));
  }
  SettleOrder(text, order, *time);
  // The constructor carries what is out of range into the next field.
  const absl::CivilSecond civil(time->year, time->month, time->day, time->hour, time->minute,
                                time->second);
  if (civil.month() != time->month || civil.day() != time->day || civil.hour() != time->hour ||
      civil.minute() != time->minute || civil.second() != time->second) {
    throw BadValue(Format("{} is a date or a time that does not exist", Excerpt(text)));
  }
  const absl::TimeZone::TimeInfo instants =
      (time->offset_minutes ? absl::UTCTimeZone() : zone).At(civil);
  if (instants.kind != absl::TimeZone::TimeInfo::UNIQUE) {
    throw BadValue(Format("{} is skipped or repeated when the clocks of {} change: add its offset",
                          Excerpt(text), zone.name()));
  }
  const absl::Time instant = instants.pre - absl::Minutes(time->offset_minutes.value_or(0));
  return Timestamp::FromMillis(absl::ToUnixMillis(instant) + time->millisecond);
}

std::string FormatTimestamp(Timestamp time) {
  return absl::FormatTime("%E4Y-%m-%dT%H:%M:%E*SZ", absl::FromUnixMillis(time.millis()),
                          absl::UTCTimeZone());
}

}  // namespace joist::internal
