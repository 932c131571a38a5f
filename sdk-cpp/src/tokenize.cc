// A loop over characters mispredicts a branch at the end of every token. This one classifies 64
// characters at a time into a bit mask, and walks the bits at which the mask changes.

#include "joist/transforms/tokenize.h"

#include <bit>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <vector>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#include "joist/model/format.h"
#include "joist/transforms/pardo.h"

namespace joist {
namespace internal {
namespace {

constexpr size_t kLanes = 16;
static_assert(kLanes <= kTextPadding, "a load may start at the last character of a string");

using Lanes [[gnu::vector_size(kLanes)]] = uint8_t;

// Bit i is set if lane i is.
uint64_t BitsOf(Lanes lanes) {
#if defined(__SSE2__)
  return static_cast<uint16_t>(_mm_movemask_epi8(std::bit_cast<__m128i>(lanes)));
#else
  uint64_t bits = 0;
  for (size_t i = 0; i < kLanes; ++i) bits |= uint64_t{lanes[i] & 1U} << i;
  return bits;
#endif
}

class CharacterClass {
 public:
  CharacterClass() = default;

  explicit CharacterClass(std::string_view listed) : is_negated_(listed.starts_with('^')) {
    if (is_negated_) listed.remove_prefix(1);
    if (listed.empty())
      throw std::invalid_argument("list the characters of a token, as in \"A-Z\"");
    while (!listed.empty()) {
      const std::string_view item =
          listed.substr(0, listed.size() >= 3 && listed[1] == '-' ? 3 : 1);
      const auto first = static_cast<uint8_t>(item.front());
      const auto last = static_cast<uint8_t>(item.back());
      if (first > last || last > 0x7f) {
        throw std::invalid_argument(
            Format("'{}' must start with an ASCII character, or a range from low to high", listed));
      }
      ranges_.push_back({Lanes{} + first, Lanes{} + static_cast<uint8_t>(last - first)});
      listed.remove_prefix(item.size());
    }
  }

  // Bit i says whether text[i] is in the class. The text is padded, and at most 64 long.
  uint64_t Classify(std::string_view text) const {
    uint64_t bits = 0;
    for (size_t i = 0; i < text.size(); i += kLanes) {
      Lanes characters;
      std::memcpy(&characters, text.data() + i, kLanes);
      Lanes found{};
      for (const Range& range : ranges_) {
        found |= std::bit_cast<Lanes>(characters - range.first <= range.width);
      }
      bits |= BitsOf(found) << i;
    }
    if (is_negated_) bits = ~bits;
    return text.size() < 64 ? bits & ((uint64_t{1} << text.size()) - 1) : bits;
  }

 private:
  struct Range {
    Lanes first;
    Lanes width;
  };

  bool is_negated_ = false;
  std::vector<Range> ranges_;
};

struct EmitTokens {
  void Setup() { *token_characters = CharacterClass(listed); }

  void Process(std::string_view text, Emitter<std::string>& emit) const {
    const char* start = nullptr;  // Of a token that runs on into the next 64 characters.
    for (size_t offset = 0; offset <= text.size(); offset += 64) {
      const char* const base = text.data() + offset;
      const uint64_t inside = token_characters->Classify(text.substr(offset, 64));
      const uint64_t follows_inside = inside << 1 | (start != nullptr ? 1 : 0);
      uint64_t starts = inside & ~follows_inside;
      uint64_t ends = ~inside & follows_inside;
      if (start != nullptr && ends != 0) {
        emit({std::exchange(start, nullptr), base + PopLowest(ends)});
      }
      while (ends != 0) emit({base + PopLowest(starts), base + PopLowest(ends)});
      if (starts != 0) start = base + PopLowest(starts);
    }
  }

  static int PopLowest(uint64_t& bits) {
    return std::countr_zero(std::exchange(bits, bits & (bits - 1)));
  }

  std::string listed;
  Transient<CharacterClass> token_characters;
};

}  // namespace
}  // namespace internal

PCollection<std::string> Tokenize::Expand(const PCollection<std::string>& texts) const {
  try {
    const internal::CharacterClass checked(characters_);
  } catch (const std::invalid_argument& error) {
    internal::Access::GraphOf(texts).Refuse(error.what());
  }
  return ParDo(internal::EmitTokens{characters_}).Expand(texts);
}

}  // namespace joist
