#include "joist/harness/key_table.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

#include <absl/container/flat_hash_map.h>

namespace joist::internal {
namespace {

constexpr uint64_t kLongKeyMark = ~uint64_t{0};
constexpr size_t kHugePageBytes = size_t{2} << 20;
constexpr std::align_val_t kCacheLine{64};

}  // namespace

struct KeyPacker::LongKeys {
  TextArena text;
  std::vector<std::string_view> by_number;
  absl::flat_hash_map<std::string_view, uint64_t> numbers;
};

KeyPacker::KeyPacker() : long_keys_(std::make_unique<LongKeys>()) {}
KeyPacker::~KeyPacker() = default;

PackedKey KeyPacker::Pack(std::string_view key) {
  if (key.size() > kMaxInline) return PackLong(key);
  std::array<char, kMaxInline + kTextPadding> padded{};
  std::copy(key.begin(), key.end(), padded.begin());
  return PackPadded({padded.data(), key.size()});
}

PackedKey KeyPacker::PackLong(std::string_view key) {
  LongKeys& keys = *long_keys_;
  if (const auto found = keys.numbers.find(key); found != keys.numbers.end()) {
    return {found->second, kLongKeyMark};
  }
  const uint64_t number = keys.by_number.size();
  keys.by_number.push_back(keys.text.Copy(key));
  keys.numbers.emplace(keys.by_number.back(), number);
  return {number, kLongKeyMark};
}

std::string_view KeyPacker::Unpack(const PackedKey& key) const {
  if (key.high == kLongKeyMark) return long_keys_->by_number[key.low];
  return {reinterpret_cast<const char*>(&key), (key.high >> 56) - 1};
}

size_t KeyPacker::bytes() const {
  constexpr size_t kBytesPerEntry = 64;
  return long_keys_->text.bytes() + long_keys_->by_number.size() * kBytesPerEntry;
}

void KeyPacker::Clear() { *long_keys_ = LongKeys(); }

void* AllocateTable(size_t bytes) {
  if (bytes < kHugePageBytes) return ::operator new(bytes, kCacheLine);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  madvise(memory, bytes, MADV_HUGEPAGE);  // Only a hint, so failure is harmless.
  return memory;
}

void FreeTable(void* memory, size_t bytes) {
  if (bytes < kHugePageBytes) {
    ::operator delete(memory, kCacheLine);
  } else {
    munmap(memory, bytes);
  }
}

}  // namespace joist::internal
