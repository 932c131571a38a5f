// Each thread counts into its own tables, which are merged at the end.

#include <sys/mman.h>

#include <bit>
#include <span>

#include <boost/unordered/unordered_flat_map.hpp>

#include "common.h"

namespace bench {
namespace {

static_assert(std::endian::native == std::endian::little);

// A word of up to 16 bytes, zero-padded: compared without following a pointer.
using ShortWord = unsigned __int128;

// A linear-probing table. Counting is bound by cache and TLB misses, so unlike
// a library table this one prefetches and asks for huge pages.
class ShortWordCounts {
 public:
  struct Slot {
    ShortWord word;  // Zero in a free slot.
    int64_t count;
  };

  ShortWordCounts() { Allocate(); }
  ShortWordCounts(const ShortWordCounts&) = delete;
  ~ShortWordCounts() { munmap(slots_.data(), slots_.size_bytes()); }

  void Add(ShortWord word, int64_t count) {
    size_t i = Home(word);
    while (slots_[i].word != word) {
      if (slots_[i].word == 0) {
        slots_[i] = {word, count};
        if (++used_ > slots_.size() / 2) Grow();
        return;
      }
      i = (i + 1) & (slots_.size() - 1);
    }
    slots_[i].count += count;
  }

  void AddAll(std::span<const ShortWord> words) {
    constexpr size_t kAhead = 24;
    for (size_t i = 0; i < words.size(); ++i) {
      if (i + kAhead < words.size()) __builtin_prefetch(&slots_[Home(words[i + kAhead])]);
      Add(words[i], 1);
    }
  }

  std::span<const Slot> slots() const { return slots_; }

 private:
  size_t Home(ShortWord word) const {
    const uint64_t low = word, high = word >> 64;
    return (low * 0x9E3779B97F4A7C15 + high * 0xD6E8FEB86659FD93) >> (64 - bits_);
  }

  void Allocate() {
    const size_t bytes = sizeof(Slot) << bits_;
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) Die("out of memory");
    madvise(memory, bytes, MADV_HUGEPAGE);
    slots_ = {static_cast<Slot*>(memory), bytes / sizeof(Slot)};
    used_ = 0;
  }

  void Grow() {
    const std::span<Slot> old = slots_;
    ++bits_;
    Allocate();
    for (const Slot& slot : old) {
      if (slot.word != 0) Add(slot.word, slot.count);
    }
    munmap(old.data(), old.size_bytes());
  }

  int bits_ = 16;
  std::span<Slot> slots_;
  size_t used_;
};

struct alignas(64) Counts {
  ShortWordCounts short_words;
  boost::unordered_flat_map<std::string, int64_t> long_words;
};

// Bit i is set if text[i] is in [A-Za-z'], for 64 bytes and without branches.
uint64_t LetterMask(const char* text) {
  std::array<uint8_t, 64> flags;
  for (int i = 0; i < 64; ++i) {
    flags[i] = (static_cast<uint8_t>((text[i] | 0x20) - 'a') < 26) | (text[i] == '\'');
  }
  uint64_t mask = 0;
  for (int shift = 0; uint64_t eight : std::bit_cast<std::array<uint64_t, 8>>(flags)) {
    mask |= (eight * 0x0102040810204080 >> 56) << shift;  // Bytes to bits.
    shift += 8;
  }
  return mask;
}

// Lists the offsets at which words start and end, alternately.
void FindEdges(std::string_view text, std::vector<size_t>& edges) {
  edges.clear();
  uint64_t carry = 0;
  for (size_t base = 0; base < text.size(); base += 64) {
    const uint64_t letters = LetterMask(&text[base]);
    for (uint64_t bits = letters ^ (letters << 1 | carry); bits; bits &= bits - 1) {
      edges.push_back(base + std::countr_zero(bits));
    }
    carry = letters >> 63;
  }
}

void CountWords(Reader& reader, Counts& counts) {
  std::vector<size_t> edges;
  std::vector<ShortWord> words;
  for (Block block; reader.Next(block); words.clear()) {
    FindEdges(block.text, edges);
    for (size_t i = 0; i < edges.size(); i += 2) {
      const char* start = &block.text[edges[i]];
      const size_t size = edges[i + 1] - edges[i];
      if (size > sizeof(ShortWord)) {
        ++counts.long_words[std::string(start, size)];
      } else {
        ShortWord word;
        std::memcpy(&word, start, sizeof word);  // Blocks are padded.
        words.push_back(word & (~ShortWord{0} >> 8 * (sizeof word - size)));
      }
    }
    counts.short_words.AddAll(words);
  }
}

void Run(const Args& args) {
  Reader reader(args.input);
  std::array<Counts, kThreads> counts;
  InParallel([&](int thread) { CountWords(reader, counts[thread]); });

  Counts& total = counts[0];
  for (const Counts& other : std::span(counts).subspan(1)) {
    for (const auto& [word, n] : other.short_words.slots()) {
      if (word != 0) total.short_words.Add(word, n);
    }
    for (const auto& [word, n] : other.long_words) total.long_words[word] += n;
  }
  Writer out(args.output, 0);
  for (const auto& [word, n] : total.short_words.slots()) {
    const char* bytes = reinterpret_cast<const char*>(&word);
    if (word != 0) out.Line(std::string_view(bytes, strnlen(bytes, sizeof word)), ": ", n);
  }
  for (const auto& [word, n] : total.long_words) out.Line(word, ": ", n);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { bench::Run({argc, argv}); }
