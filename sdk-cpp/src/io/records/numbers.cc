#include "io/records/numbers.h"

#include <algorithm>
#include <charconv>
#include <string>

#include "io/records/bad_value.h"
#include "io/records/text_cursor.h"
#include "joist/model/format.h"

namespace joist::internal {
namespace {

// digits * 10^exponent.
struct Decimal {
  friend bool operator==(const Decimal&, const Decimal&) = default;

  bool is_negative = false;
  std::string digits;
  int64_t exponent = 0;
};

template <typename Number>
std::optional<Number> FromChars(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

// Returns whether it was a minus.
bool TakeSign(TextCursor& text) { return !text.Take("+") && text.TakeAny({"-", "\u2212"}); }

// Returns false unless any groups after the first are of three digits.
bool TakeWholePart(TextCursor& text, std::string_view separator, std::string& digits) {
  digits = text.TakeDigits();
  const bool may_have_groups = !digits.empty() && digits.size() <= 3 && digits.front() != '0';
  while (text.TakeAny({separator, "'", "\u2019"}) || text.TakeSpace()) {
    const std::string_view group = text.TakeDigits();
    if (!may_have_groups || group.size() != 3) return false;
    digits += group;
  }
  return true;
}

std::optional<Decimal> ParseWith(DecimalMark mark, std::string_view written) {
  const bool is_in_brackets = written.starts_with('(') && written.ends_with(')');
  TextCursor text(is_in_brackets ? written.substr(1, written.size() - 2) : written);
  Decimal number{.is_negative = is_in_brackets || TakeSign(text)};
  const bool is_point = mark == DecimalMark::kPoint;
  if (!TakeWholePart(text, is_point ? "," : ".", number.digits)) return std::nullopt;
  if (text.Take(is_point ? "." : ",")) {
    const std::string_view fraction = text.TakeDigits();
    number.digits += fraction;
    number.exponent = -std::ssize(fraction);
  }
  if (text.Take("e")) {
    const int64_t sign = TakeSign(text) ? -1 : 1;
    const std::optional<int> power = FromChars<int>(text.TakeDigits());
    if (!power) return std::nullopt;
    number.exponent += sign * *power;
  }
  if (number.digits.empty() || !text.done()) return std::nullopt;
  return number;
}

Decimal ParseDecimal(std::string_view text, MarkRule rule, bool is_integer) {
  const std::optional<Decimal> with_point = ParseWith(DecimalMark::kPoint, text);
  const std::optional<Decimal> with_comma = ParseWith(DecimalMark::kComma, text);
  if (!with_point && !with_comma) throw BadValue(Format("{} is not a number", Excerpt(text)));

  const bool is_in_doubt =
      rule == MarkRule::kEither ||
      (rule == MarkRule::kProbablyPoint && (is_integer || text.find(',') != text.npos));
  if (is_in_doubt && with_point && with_comma && with_point != with_comma) {
    throw BadValue(Format(
        "{} is ambiguous: its mark may start a fraction or separate thousands. Say which with "
        "WithDecimalMark()",
        Excerpt(text)));
  }
  const bool takes_comma = rule == MarkRule::kComma || (rule == MarkRule::kEither && !with_point);
  const std::optional<Decimal>& number = takes_comma ? with_comma : with_point;
  if (!number) {
    throw BadValue(Format(
        "{} does not have the decimal {} that this file is read with. WithDecimalMark() changes it",
        Excerpt(text), takes_comma ? "comma" : "point"));
  }
  return *number;
}

template <typename Number>
Number InRange(std::string_view canonical, std::string_view written) {
  const std::optional<Number> number = FromChars<Number>(canonical);
  if (!number) throw BadValue(Format("{} is out of range", Excerpt(written)));
  return *number;
}

template <typename Real>
Real ParseReal(std::string_view text, MarkRule rule) {
  const bool trusts_point = rule == MarkRule::kPoint || rule == MarkRule::kProbablyPoint;
  if (trusts_point || text.find('.') == text.npos) {
    if (const std::optional<Real> plain = FromChars<Real>(text)) return *plain;
  }
  const Decimal number = ParseDecimal(text, rule, /*is_integer=*/false);
  return InRange<Real>(
      Format("{}{}e{}", number.is_negative ? "-" : "", number.digits, number.exponent), text);
}

}  // namespace

MarkRule RuleFor(DecimalMark mark) {
  return mark == DecimalMark::kPoint ? MarkRule::kPoint : MarkRule::kComma;
}

std::optional<DecimalMark> MarkShownBy(std::string_view text) {
  const bool fits_point = ParseWith(DecimalMark::kPoint, text).has_value();
  if (fits_point == ParseWith(DecimalMark::kComma, text).has_value()) return std::nullopt;
  return fits_point ? DecimalMark::kPoint : DecimalMark::kComma;
}

int64_t ParseInteger(std::string_view text, MarkRule rule) {
  if (const std::optional<int64_t> plain = FromChars<int64_t>(text)) return *plain;
  const Decimal number = ParseDecimal(text, rule, /*is_integer=*/true);
  if (number.exponent > 0) {
    // As a spreadsheet writes a long id: 1.23457E+11.
    throw BadValue(Format("{} may have lost digits: save it without an exponent", Excerpt(text)));
  }
  const auto whole_digits =
      static_cast<size_t>(std::max<int64_t>(std::ssize(number.digits) + number.exponent, 0));
  if (number.digits.find_first_not_of('0', whole_digits) != std::string::npos) {
    throw BadValue(Format("{} is not a whole number", Excerpt(text)));
  }
  return InRange<int64_t>((number.is_negative ? "-0" : "0") + number.digits.substr(0, whole_digits),
                          text);
}

double ParseDouble(std::string_view text, MarkRule rule) { return ParseReal<double>(text, rule); }
float ParseFloat(std::string_view text, MarkRule rule) { return ParseReal<float>(text, rule); }

}  // namespace joist::internal
