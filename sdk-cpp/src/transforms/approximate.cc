#include "joist/transforms/approximate.h"

#include <bit>
#include <cmath>
#include <numbers>
#include <stdexcept>

#include "joist/model/format.h"

namespace joist::internal {
namespace {

constexpr int kHashBits = 64;

// The standard hash is the same in all workers, which run one program. It need not be well mixed.
uint64_t Hash(std::string_view bytes) {
  uint64_t hash = std::hash<std::string_view>()(bytes);
  hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9;
  hash = (hash ^ hash >> 27) * 0x94d049bb133111eb;
  return hash ^ hash >> 31;
}

size_t RegisterCount(const DistinctSketch& sketch) { return size_t{1} << sketch.index_bits; }

// The first bits choose a register, which keeps the latest place of a first 1 in the others.
void AddToRegisters(DistinctSketch& sketch, uint64_t hash) {
  const int zeros =
      std::min(std::countl_zero(hash << sketch.index_bits), kHashBits - sketch.index_bits);
  char& place = sketch.registers.data[hash >> (kHashBits - sketch.index_bits)];
  place = std::max(place, static_cast<char>(zeros + 1));
}

void SwitchToRegisters(DistinctSketch& sketch) {
  sketch.registers.data.resize(RegisterCount(sketch));
  for (const uint64_t hash : std::exchange(sketch.hashes, {})) AddToRegisters(sketch, hash);
}

void AddHash(DistinctSketch& sketch, uint64_t hash) {
  if (!sketch.registers.data.empty()) return AddToRegisters(sketch, hash);
  const auto place = std::lower_bound(sketch.hashes.begin(), sketch.hashes.end(), hash);
  if (place != sketch.hashes.end() && *place == hash) return;
  sketch.hashes.insert(place, hash);
  if (sketch.hashes.size() * sizeof(hash) > RegisterCount(sketch)) SwitchToRegisters(sketch);
}

// Ertl's term for the share of registers that are still zero, x + x^2 + 2x^4 + 4x^8 + ..., which
// removes the bias of HyperLogLog at small counts. Requires x < 1.
double ZeroRegisterTerm(double x) {
  double sum = x;
  for (double weight = 1; x > 0; weight *= 2) {
    x *= x;
    sum += x * weight;
  }
  return sum;
}

}  // namespace

DistinctSketch DistinctSketch::WithError(double error) {
  if (std::isnan(error) || error < 0.002 || error > 0.25) {
    throw std::invalid_argument(
        Format("the error of ApproximateDistinct is {}: it must be from 0.002 to 0.25", error));
  }
  // The standard error of m registers is 1.04 / sqrt(m), once m is not tiny.
  const int bits = static_cast<int>(std::ceil(2 * std::log2(1.04 / error)));
  return {.index_bits = std::max(bits, 7)};
}

void DistinctSketch::Add(std::string_view encoded) { AddHash(*this, Hash(encoded)); }

void DistinctSketch::Merge(const DistinctSketch& other) {
  for (const uint64_t hash : other.hashes) AddHash(*this, hash);
  if (other.registers.data.empty()) return;
  SwitchToRegisters(*this);
  for (size_t i = 0; i < registers.data.size(); ++i) {
    registers.data[i] = std::max(registers.data[i], other.registers.data.at(i));
  }
}

int64_t DistinctSketch::Estimate() const {
  if (registers.data.empty()) return static_cast<int64_t>(hashes.size());
  double zeros = 0;
  double sum = 0;
  for (const char place : registers.data) {
    if (place == 0) {
      ++zeros;
    } else {
      sum += std::ldexp(1.0, -place);
    }
  }
  const auto count = static_cast<double>(registers.data.size());
  sum += count * ZeroRegisterTerm(zeros / count);
  return std::llround(count * count / (2 * std::numbers::ln2 * sum));
}

// With levels of k values, the squares of the steps' errors add up to at most 2 (n / k)^2, and one
// value stands for at most 2n / k. At k = 10 / error, Hoeffding's bound on the rest is 2 e^-16.
size_t QuantileLevelSize(size_t count, double error) {
  if (count < 2 || count > 1'000'000 || std::isnan(error) || error < 1e-6 || error > 0.5) {
    throw std::invalid_argument(
        Format("ApproximateQuantiles has a count of {} and an error of {}: they must be from 2 to "
               "1000000, and from 0.000001 to 0.5",
               count, error));
  }
  return 2 * static_cast<size_t>(std::ceil(5 / error));
}

}  // namespace joist::internal
