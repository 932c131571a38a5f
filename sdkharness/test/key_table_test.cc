#include "joist/harness/key_table.h"

#include <map>
#include <random>
#include <set>
#include <string>

#include "catch.h"

namespace joist::internal {
namespace {

// Of each length around the inline limit: all of one byte, and that with one byte changed.
std::set<std::string> SimilarKeys() {
  std::set<std::string> keys;
  for (size_t size = 0; size <= 17; ++size) {
    for (const char fill : {'\0', '\1', '\xff'}) {
      keys.emplace(size, fill);
      for (size_t i = 0; i < size; ++i) keys.insert(std::string(size, fill).replace(i, 1, "x"));
    }
  }
  return keys;
}

TEST_CASE("a packed key gives its bytes back, and is never taken for a free slot") {
  KeyPacker packer;
  std::map<std::string, PackedKey> packed;
  for (const std::string& key : SimilarKeys()) packed[key] = packer.Pack(key);
  for (const auto& [key, bits] : packed) {
    REQUIRE(packer.Unpack(bits) == key);
    REQUIRE(bits.high != 0);
  }
}

TEST_CASE("the bytes after a key are no part of it") {
  KeyPacker packer;
  for (const std::string& key : SimilarKeys()) {
    const std::string padded = key + std::string(kTextPadding, '\xff');
    REQUIRE(packer.PackPadded({padded.data(), key.size()}) == packer.Pack(key));
  }
}

TEST_CASE("a packer counts long keys once, until it is cleared") {
  KeyPacker packer;
  packer.Pack(std::string(100'000, 'x'));
  packer.Pack(std::string(100'000, 'x'));
  CHECK(packer.bytes() >= 100'000);
  CHECK(packer.bytes() < 200'000);
  packer.Clear();
  CHECK(packer.bytes() == 0);
}

TEST_CASE("a key table agrees with a map while it grows into huge pages") {
  std::mt19937 random(1);
  KeyPacker packer;
  KeyTable<std::string> table;
  std::map<std::string, std::string> expected;
  for (int i = 0; i < 60'000; ++i) {
    std::string key(random() % 20, '\0');
    for (char& c : key) c = static_cast<char>(random() % 3);
    const char mark = static_cast<char>('a' + i % 26);
    const PackedKey packed = packer.Pack(key);
    table.FindOrAdd(packed, packed.Hash(), [] { return std::string("new:"); }) += mark;
    expected.try_emplace(key, "new:").first->second += mark;
  }

  std::map<std::string, std::string> found;
  table.ForEach([&](const PackedKey& key, const std::string& value) {
    found[std::string(packer.Unpack(key))] += value;
  });
  CHECK(table.bytes() > size_t{2} << 20);
  CHECK(table.size() == expected.size());
  CHECK((found == expected));
}

}  // namespace
}  // namespace joist::internal
