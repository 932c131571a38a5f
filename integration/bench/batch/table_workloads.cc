// The workloads that generate a table, move it through the runner, and write a digest of it.

#include <cstdint>
#include <cstring>
#include <string>
#include <utility>

#include "joist/joist.h"
#include "pacing.h"
#include "workloads.h"

namespace joist::bench {
namespace {

using Record = std::pair<int64_t, Bytes>;

constexpr size_t kWordBytes = sizeof(uint64_t);

// A bijection whose results do not compress.
uint64_t Scramble(uint64_t word) {
  word = (word + 1) * 0x9e3779b97f4a7c15;
  return (word ^ (word >> 32)) * 0xbf58476d1ce4e5b9;
}

struct MakeRecord {
  Record operator()(int64_t number) const {
    Record record(number % shape.keys, Bytes());
    std::string& value = record.second.data;
    value.resize(shape.value_words * kWordBytes);
    for (int64_t i = 0; i < shape.value_words; ++i) {
      const uint64_t word = Scramble(number * shape.value_words + i);
      std::memcpy(value.data() + i * kWordBytes, &word, kWordBytes);
    }
    return record;
  }

  TableShape shape;
};

struct Digest {
  // Each word counts with an odd weight for its key, and another for its place in the value.
  void AddValue(int64_t key, const Bytes& value) {
    uint64_t sum = 0;
    for (size_t i = 0; i < value.data.size() / kWordBytes; ++i) {
      uint64_t word = 0;
      std::memcpy(&word, value.data.data() + i * kWordBytes, kWordBytes);
      sum += word * (2 * i + 1);
    }
    checksum += sum * (Scramble(key) | 1);
    ++values;
  }

  uint64_t groups = 0;
  uint64_t values = 0;
  uint64_t checksum = 0;
};

struct DigestGroup {
  Digest operator()(const std::pair<int64_t, Iterable<Bytes>>& group) const {
    Digest digest{.groups = 1};
    for (int64_t pass = 0; pass < passes; ++pass) {
      for (const Bytes& value : group.second) digest.AddValue(group.first, value);
    }
    return digest;
  }

  int64_t passes = 1;
};

struct DigestAll {
  Digest operator()(const Bytes& /*impulse*/, const Iterable<Record>& table) const {
    Digest digest;
    for (const auto& [key, value] : table) digest.AddValue(key, value);
    digest.groups = digest.values;
    return digest;
  }
};

struct DigestLookup {
  Digest operator()(int64_t index, const MapView<int64_t, Bytes>& table) const {
    Digest digest{.groups = 1};
    digest.AddValue(index * stride, table.At(index * stride));
    return digest;
  }

  int64_t stride = 1;
};

// Unlike GenerateSequence, it starts as one restriction.
struct UnsplitSequence {
  OffsetRange InitialRestriction(const Bytes& /*impulse*/) const { return {0, count}; }

  static void Process(const Bytes& /*impulse*/, RestrictionTracker<OffsetRange>& tracker,
                      Emitter<int64_t>& emit) {
    for (int64_t number = tracker.restriction().begin; tracker.TryClaim(number); ++number) {
      emit(number);
    }
  }

  int64_t count = 0;
};

// Not splittable, so its numbers make one block, in order.
struct PlainSequence {
  void Process(const Bytes& /*impulse*/, Emitter<int64_t>& emit) const {
    for (int64_t number = 0; number < count; ++number) emit(number);
  }

  int64_t count = 0;
};

void WriteTotal(const PCollection<Digest>& digests, const Settings& settings) {
  const auto add = [](const Digest& a, const Digest& b) {
    return Digest{a.groups + b.groups, a.values + b.values, a.checksum + b.checksum};
  };
  const auto format = [](const Digest& total) {
    return std::to_string(total.groups) + " " + std::to_string(total.values) + " " +
           std::to_string(total.checksum);
  };
  digests | CombineGlobally(add).WithoutDefault() | Map(format) |
      WriteText(settings.output + "/part");
}

void GroupRecords(PCollection<int64_t> numbers, const Settings& settings) {
  if (!settings.hold_until.empty()) {
    numbers = numbers | Flatten(numbers.pipeline() | Named("Held", Impulse()) |
                                ParDo(Hold{settings.hold_until}));
  }
  const auto groups = numbers | Map(MakeRecord{settings.table}) | Named("Group", GroupByKey());
  WriteTotal(groups | Map(DigestGroup{settings.passes}), settings);
}

void GroupRecordsSlowly(const PCollection<int64_t>& numbers, const Settings& settings) {
  GroupRecords(numbers | ParDo(Work{settings.work_micros, settings.trap}), settings);
}

PCollection<Record> MakeTable(const PBegin& begin, const TableShape& shape) {
  return begin | GenerateSequence(0, shape.records) | Map(MakeRecord{shape});
}

}  // namespace

void Group(const PBegin& begin, const Settings& settings) {
  GroupRecords(begin | GenerateSequence(0, settings.table.records), settings);
}

void SideIterable(const PBegin& begin, const Settings& settings) {
  const auto table = MakeTable(begin, settings.table);
  WriteTotal(begin | Impulse() | Map(DigestAll(), AsIterable(table)), settings);
}

void SideMap(const PBegin& begin, const Settings& settings) {
  const auto table = MakeTable(begin, settings.table);
  const int64_t lookups = (settings.table.keys - 1) / settings.lookup_stride + 1;
  const auto indexes = begin | Named("Lookups", GenerateSequence(0, lookups));
  WriteTotal(indexes | Map(DigestLookup{settings.lookup_stride}, AsMap(table)), settings);
}

void SlowRestriction(const PBegin& begin, const Settings& settings) {
  GroupRecordsSlowly(begin | Impulse() | ParDo(UnsplitSequence{settings.table.records}), settings);
}

void SlowElements(const PBegin& begin, const Settings& settings) {
  const auto numbers = begin | Impulse() | ParDo(PlainSequence{settings.table.records});
  GroupRecordsSlowly(numbers | Reshuffle(), settings);
}

}  // namespace joist::bench
