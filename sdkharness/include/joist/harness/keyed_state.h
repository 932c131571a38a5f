// The state and timers of one stateful operator, as bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "joist/harness/element_info.h"
#include "joist/model/coder.h"

namespace joist::internal {

struct CellSpec {
  enum class Kind : uint8_t {
    kBag,
    kMultimap,
    kOrderedList,
    kEventTimer,
    kProcessingTimer,
  };

  Kind kind = Kind::kBag;
  std::string name;
  CoderSpec value;
  CoderSpec key;  // Of a multimap.
};

// The timer family through which the runner announces that a window has expired.
inline constexpr const char* kWindowExpirationFamily = "joist-window-expiration";

// Cells are named by their index among the operator's, and are those of the key and window last
// entered. Reads are cached and writes are held back, so a hot key costs no round trip.
class KeyedState {
 public:
  // A bag, or the values of one key of a multimap.
  struct Bag {
    size_t cell = 0;
    std::optional<std::string_view> map_key;
  };

  virtual ~KeyedState() = default;

  // Announces the keys of a batch, so that what they are likely to read is fetched in one request.
  // Returns false if there is nothing to fetch, and then Expect() is of no use.
  virtual bool StartBatch() = 0;
  virtual void Expect(std::string_view key, const ElementInfo& info) = 0;
  virtual void FetchExpected() = 0;

  virtual void Enter(std::string_view key, const ElementInfo& info) = 0;
  virtual void Leave() = 0;
  virtual const ElementInfo& info() const = 0;

  // Whole values, valid until the next call.
  virtual std::string_view Read(const Bag& bag) = 0;
  virtual void Append(const Bag& bag, std::string_view values) = 0;
  virtual void Clear(const Bag& bag) = 0;

  virtual std::vector<std::string> MapKeys(size_t cell) = 0;
  virtual void ClearMap(size_t cell) = 0;

  // Entries are a varint sort key and a length-prefixed value. Ranges are [start, end).
  virtual std::string ReadRange(size_t cell, int64_t start, int64_t end) = 0;
  virtual void AppendOrdered(size_t cell, std::string_view entries) = 0;
  virtual void ClearRange(size_t cell, int64_t start, int64_t end) = 0;

  virtual void SetTimer(size_t cell, const std::string& tag, Timestamp time, Timestamp hold) = 0;
  virtual void ClearTimer(size_t cell, const std::string& tag) = 0;
};

// The base of the fields through which a DoFn reaches state and timers. Only its name travels.
class StateCell {
 public:
  StateCell() = default;
  explicit StateCell(std::string name) : name_(std::move(name)) {}

  const std::string& name() const { return name_; }

 protected:
  KeyedState& state() const {
    if (state_ == nullptr) {
      throw std::logic_error("state or a timer '" + name_ +
                             "' must be a field of the DoFn itself, and be used in its Process, "
                             "OnTimer or OnWindowExpiration");
    }
    return *state_;
  }
  size_t index() const { return index_; }

 private:
  template <typename>
  friend class StatefulOperator;

  std::string name_;
  KeyedState* state_ = nullptr;
  size_t index_ = 0;
};

template <std::derived_from<StateCell> T>
struct Codec<T> : LeafCodec<T> {
  static CoderSpec Spec() { return Codec<std::string>::Spec(); }
  static void Encode(const T& cell, ByteWriter& out) { out.PutBytes(cell.name()); }
  static void Decode(ByteReader& in, T& cell) { cell = T(std::string(in.GetBytes())); }
};

template <typename... Field>
constexpr bool AnyIsCell(const std::tuple<Field&...>* /*fields*/) {
  return (std::derived_from<Field, StateCell> || ...);
}

template <typename Fn>
concept HasCells =
    PlainStruct<Fn> && AnyIsCell(static_cast<decltype(FieldsOf(std::declval<Fn&>()))*>(nullptr));

template <typename Fn>
concept IsStateful = HasCells<Fn> || requires { &Fn::OnWindowExpiration; } ||
                     requires { requires Fn::kRequiresTimeSortedInput; };

template <typename Fn, typename Visit>
void ForEachCell([[maybe_unused]] Fn& fn, [[maybe_unused]] Visit&& visit) {
  if constexpr (HasCells<std::remove_const_t<Fn>>) {
    const auto visit_field = [&]<typename Field>(Field& field) {
      if constexpr (std::derived_from<Field, StateCell>) visit(field);
    };
    std::apply([&](auto&... fields) { (visit_field(fields), ...); }, FieldsOf(fn));
  }
}

// The friend of every kind of cell.
struct CellAccess {
  static CellSpec SpecOf(const auto& cell) { return cell.Spec(); }
};

template <typename Fn>
std::vector<CellSpec> CellSpecsOf(const Fn& fn) {
  std::vector<CellSpec> specs;
  ForEachCell(fn, [&](const auto& cell) { specs.push_back(CellAccess::SpecOf(cell)); });
  return specs;
}

}  // namespace joist::internal
