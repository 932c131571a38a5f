#include "bundle/transcoder.h"

#include <random>
#include <string>

#include "catch.h"
#include "joist/harness/operator.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

using namespace std::string_literals;  // NOLINT(google-build-using-namespace)

CoderSpec Text() { return {.urn = urn::kStringCoder}; }
CoderSpec Int() { return {.urn = urn::kVarintCoder}; }
CoderSpec Pair(const CoderSpec& a, const CoderSpec& b) {
  return {.urn = urn::kKvCoder, .components = {a, b}};
}
CoderSpec Around(const char* urn, const CoderSpec& part) {
  return {.urn = urn, .components = {part}};
}
CoderSpec Prefixed(const CoderSpec& part) { return Around(urn::kLengthPrefixCoder, part); }
CoderSpec List(const CoderSpec& part) { return Around(urn::kIterableCoder, part); }

void CheckBothWays(const CoderSpec& a, const std::string& a_bytes, const CoderSpec& b,
                   const std::string& b_bytes) {
  CHECK(Transcoder(a, b).ConvertAll(a_bytes + a_bytes) == b_bytes + b_bytes);
  CHECK(Transcoder(b, a).ConvertAll(b_bytes + b_bytes) == a_bytes + a_bytes);
}

CoderSpec RandomCoder(std::mt19937& random, int depth) {
  switch (random() % (depth == 0 ? 2 : 5)) {
    case 0:
      return Int();
    case 1:
      return Text();
    case 2:
      return Pair(RandomCoder(random, depth - 1), RandomCoder(random, depth - 1));
    case 3:
      return List(RandomCoder(random, depth - 1));
    default:
      return Around(urn::kNullableCoder, RandomCoder(random, depth - 1));
  }
}

CoderSpec WithRandomPrefixes(CoderSpec coder, std::mt19937& random) {
  for (CoderSpec& part : coder.components) part = WithRandomPrefixes(part, random);
  while (random() % 3 == 0) coder = Prefixed(coder);
  return coder;
}

// The value depends on `random` alone, not on where the coder has length prefixes.
void PutRandomValue(const CoderSpec& coder, bool is_outer, std::mt19937& random, ByteWriter& out) {
  if (coder.urn == urn::kLengthPrefixCoder) {
    ByteWriter body;
    PutRandomValue(coder.components[0], /*is_outer=*/true, random, body);
    out.PutBytes(body.view());
  } else if (coder.urn == urn::kVarintCoder) {
    out.PutVarint(random());
  } else if (coder.urn == urn::kStringCoder) {
    const std::string text(random() % 3 * 70, 'x');
    if (!is_outer) out.PutVarint(text.size());
    out.PutRaw(text);
  } else if (coder.urn == urn::kKvCoder) {
    PutRandomValue(coder.components[0], /*is_outer=*/false, random, out);
    PutRandomValue(coder.components[1], is_outer, random, out);
  } else if (coder.urn == urn::kIterableCoder) {
    const uint32_t count = random() % 4;
    out.PutBigEndian(count);
    for (uint32_t i = 0; i < count; ++i) PutRandomValue(coder.components[0], false, random, out);
  } else {
    const uint8_t is_present = random() % 2;
    out.PutByte(is_present);
    if (is_present != 0) PutRandomValue(coder.components[0], is_outer, random, out);
  }
}

std::string RandomValue(const CoderSpec& coder, int seed) {
  std::mt19937 random(seed);
  ByteWriter out;
  PutRandomValue(coder, /*is_outer=*/false, random, out);
  return out.Release();
}

TEST_CASE("coders with the same bytes need no conversion") {
  CHECK(Transcoder(Pair(Text(), Prefixed(Int())), Pair(Text(), Prefixed(Int()))).is_identity());
  CHECK(Transcoder(Around(urn::kStateBackedIterableCoder, Int()), List(Int())).is_identity());
  CHECK_FALSE(Transcoder(Prefixed(Int()), Int()).is_identity());
}

TEST_CASE("inside a length prefix, only the last string loses its length") {
  CheckBothWays(Text(), "\2hi", Prefixed(Text()), "\2hi");
  CheckBothWays(Pair(Text(), Text()), "\1k\2hi", Prefixed(Pair(Text(), Text())), "\4\1khi");
  CheckBothWays(Pair(Text(), Text()), "\1k\0"s, Prefixed(Pair(Text(), Text())), "\2\1k");
  CheckBothWays(List(Text()), "\0\0\0\1\2hi"s, Prefixed(List(Text())), "\7\0\0\0\1\2hi"s);
}

TEST_CASE("length prefixes move to and from any part of a coder") {
  for (int seed = 0; seed < 2000; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const CoderSpec plain = RandomCoder(random, 3);
    const CoderSpec from = WithRandomPrefixes(plain, random);
    const CoderSpec to = WithRandomPrefixes(plain, random);
    REQUIRE(Transcoder(from, to).ConvertAll(RandomValue(from, seed)) == RandomValue(to, seed));
  }
}

TEST_CASE("a type that only its SDK knows is copied whole") {
  const CoderSpec opaque = Prefixed({.urn = "joist:coder:user:v1"});
  CheckBothWays(Pair(opaque, Int()), "\3xyz\7", Pair(opaque, Prefixed(Int())), "\3xyz\1\7");
  CheckBothWays(opaque, "\3xyz", Prefixed(opaque), "\4\3xyz");
}

TEST_CASE("a group keeps the token for its rest") {
  const Transcoder transcoder(Around(urn::kStateBackedIterableCoder, Prefixed(Int())), List(Int()));
  const std::string blocks = "\xff\xff\xff\xff";
  const std::string rest = std::string(9, '\xff') + "\1\5token";
  CHECK(transcoder.ConvertAll(blocks + "\1\1\7\1\1\6" + rest) == blocks + "\2\7\6" + rest);
  CHECK(transcoder.ConvertAll(blocks + rest) == blocks + rest);
  CHECK(transcoder.ConvertAll(blocks + "\1\1\7\1\1\6\0"s) == "\0\0\0\2\7\6"s);
}

TEST_CASE("other coders and malformed values are refused") {
  CHECK_THROWS_AS(Transcoder(Pair(Int(), Text()), Pair(Int(), Int())), HarnessError);
  const Transcoder transcoder(Prefixed(Int()), Int());
  CHECK_THROWS_AS(transcoder.ConvertAll("\2\7"), HarnessError);
  CHECK_THROWS_AS(transcoder.ConvertAll("\2\7\7"), HarnessError);
  CHECK_THROWS_AS(transcoder.ConvertAll("\0"s), HarnessError);
}

}  // namespace
}  // namespace joist::internal
