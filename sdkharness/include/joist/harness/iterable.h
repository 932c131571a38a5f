#pragma once

#include <cstddef>
#include <functional>
#include <iterator>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "joist/harness/operator.h"
#include "joist/model/coder.h"

namespace joist {

template <typename T>
class Iterable;

namespace internal {

using PageReader = std::function<EncodedPage(const std::string& continuation)>;

// Reads the rest of a large group from the runner, during the current bundle.
PageReader OpenRestOfGroup(std::string_view token);

template <typename T>
void DecodePage(std::string_view data, std::vector<T>& values) {
  ByteReader in(data);
  while (!in.done()) values.push_back(joist::Decode<T>(in));
  if (!in.ok()) throw HarnessError("the runner sent values that their coder cannot decode");
}

template <typename T>
Iterable<T> LoadIterable(PageReader reader, size_t& bytes_held);

template <typename Part, typename T, typename Select>
Iterable<Part> SelectValues(const Iterable<T>& all, Select select);

template <typename T>
bool IsInMemory(const Iterable<T>& values);

}  // namespace internal

// The values of a group or of a side input, in no particular order. There may be more than fit in
// memory: those are fetched page by page, each time they are iterated. So a reference to a value
// lasts until its iterator moves on, and an Iterable must not be kept beyond its bundle.
template <typename T>
class Iterable {
 public:
  class Iterator {
   public:
    // NOLINTBEGIN(readability-identifier-naming): the standard library fixes these names.
    using iterator_category = std::input_iterator_tag;
    using value_type = T;
    using difference_type = std::ptrdiff_t;
    using reference = typename std::vector<T>::const_reference;
    using pointer = const T*;
    // NOLINTEND(readability-identifier-naming)

    Iterator() = default;

    reference operator*() const { return *next_; }
    pointer operator->() const { return &*next_; }

    Iterator& operator++() {
      if (++next_ == end_) TurnPage();
      return *this;
    }
    Iterator operator++(int) {
      Iterator before = *this;
      ++*this;
      return before;
    }

    friend bool operator==(const Iterator& a, const Iterator& b) {
      const bool a_ended = a.next_ == a.end_;
      const bool b_ended = b.next_ == b.end_;
      return a_ended || b_ended ? a_ended == b_ended : a.next_ == b.next_;
    }

   private:
    friend class Iterable;

    explicit Iterator(const Iterable& values)
        : next_(values.head_.begin()), end_(values.head_.end()) {
      if (values.rest_) {
        reader_ = &values.rest_;
        continuation_ = values.continuation_;
      }
      if (next_ == end_) TurnPage();
    }

    void TurnPage() {
      while (next_ == end_ && reader_ != nullptr) {
        internal::EncodedPage page = (*reader_)(continuation_);
        continuation_ = std::move(page.continuation);
        if (continuation_.empty()) reader_ = nullptr;
        page_ = std::make_shared<std::vector<T>>();
        internal::DecodePage(page.data, *page_);
        next_ = page_->begin();
        end_ = page_->end();
      }
    }

    typename std::vector<T>::const_iterator next_{};
    typename std::vector<T>::const_iterator end_{};
    const internal::PageReader* reader_ = nullptr;  // Null on the last page.
    std::string continuation_;
    std::shared_ptr<std::vector<T>> page_;
  };

  Iterable() = default;
  explicit Iterable(std::vector<T> values) : head_(std::move(values)) {}

  Iterator begin() const { return Iterator(*this); }
  Iterator end() const { return Iterator(); }
  bool empty() const { return begin() == end(); }

  std::vector<T> ToVector() const { return rest_ ? std::vector<T>(begin(), end()) : head_; }

 private:
  friend struct internal::Codec<Iterable>;
  friend bool internal::IsInMemory<T>(const Iterable& values);
  friend Iterable internal::LoadIterable<T>(internal::PageReader reader, size_t& bytes_held);
  template <typename Part, typename Whole, typename Select>
  friend Iterable<Part> internal::SelectValues(const Iterable<Whole>& all, Select select);

  std::vector<T> head_;
  internal::PageReader rest_;  // Empty if the head is all.
  std::string continuation_;   // Where the rest starts.
};

namespace internal {

// How much of one side input a worker keeps decoded.
inline constexpr size_t kSideInputCacheBytes = size_t{64} << 20;

// If so, a reference to a value lasts as long as `values`.
template <typename T>
bool IsInMemory(const Iterable<T>& values) {
  return !values.rest_;
}

// Reads pages while the cache has room, and adds their size to `bytes_held`.
template <typename T>
Iterable<T> LoadIterable(PageReader reader, size_t& bytes_held) {
  Iterable<T> values;
  do {
    const size_t before = values.head_.size();
    EncodedPage page = reader(values.continuation_);
    DecodePage(page.data, values.head_);
    bytes_held += page.data.size() + (values.head_.size() - before) * sizeof(T);
    values.continuation_ = std::move(page.continuation);
  } while (!values.continuation_.empty() && bytes_held < kSideInputCacheBytes);
  if (!values.continuation_.empty()) values.rest_ = std::move(reader);
  return values;
}

// The parts that `select` finds: it returns a std::optional<Part> for each value. Fetches nothing
// until the result is iterated.
template <typename Part, typename T, typename Select>
Iterable<Part> SelectValues(const Iterable<T>& all, Select select) {
  Iterable<Part> parts;
  for (const T& value : all.head_) {
    if (const auto& part = select(value)) parts.head_.push_back(*part);
  }
  if (!all.rest_) return parts;

  parts.continuation_ = all.continuation_;
  parts.rest_ = [rest = all.rest_, select](const std::string& continuation) {
    EncodedPage page = rest(continuation);
    std::vector<T> values;
    DecodePage(page.data, values);
    ByteWriter selected;
    for (const T& value : values) {
      if (const auto& part = select(value)) Codec<Part>::Encode(*part, selected);
    }
    return EncodedPage{selected.Release(), std::move(page.continuation)};
  };
  return parts;
}

template <typename T>
struct Codec<Iterable<T>> {
  using Head = Codec<std::vector<T>>;

  static constexpr bool kDeterministic = false;  // The order of a group is not.
  static constexpr bool kIsComparable = Head::kIsComparable;

  static CoderSpec Spec() { return Head::Spec(); }

  static void Encode(const Iterable<T>& values, ByteWriter& out) {
    if (!values.rest_) return Head::Encode(values.head_, out);
    out.PutBigEndian(~uint32_t{0});  // An unknown length: blocks follow, until an empty one.
    for (const T& value : values) {
      out.PutVarint(1);
      Codec<T>::Encode(value, out);
    }
    out.PutVarint(0);
  }

  static void Decode(ByteReader& in, Iterable<T>& values) {
    values.head_.clear();
    const std::string_view token =
        ReadIterable(in, [&] { values.head_.push_back(joist::Decode<T>(in)); });
    values.rest_ = token.empty() ? nullptr : OpenRestOfGroup(token);
    values.continuation_.clear();
  }

  static bool Same(const Iterable<T>& a, const Iterable<T>& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end(), &Codec<T>::Same);
  }
  static size_t HeapBytes(const Iterable<T>& values) { return Head::HeapBytes(values.head_); }
};

}  // namespace internal
}  // namespace joist
