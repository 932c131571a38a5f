#include <atomic>
#include <chrono>
#include <thread>

#include "engines.h"
#include "joist/testing/assert_that.h"

namespace joist::test {
namespace {

class LettersTracker;

// A restriction that is no range: the letters that are still to be done.
struct Letters {
  using Tracker = LettersTracker;

  std::string all;
};

class LettersTracker {
 public:
  explicit LettersTracker(Letters letters) : letters_(std::move(letters)) {}

  bool TryClaim(char letter) {
    if (letters_.all.find(letter, claimed_) != claimed_) return false;
    ++claimed_;
    return true;
  }

  std::optional<Letters> TrySplit(double fraction) {
    const size_t kept = claimed_ + static_cast<size_t>(remaining() * fraction);
    if (kept == letters_.all.size()) return std::nullopt;
    Letters rest{letters_.all.substr(kept)};
    letters_.all.resize(kept);
    return rest;
  }

  void CheckDone() const {
    if (remaining() > 0) throw std::logic_error("left over: " + letters_.all.substr(claimed_));
  }

  const Letters& restriction() const { return letters_; }
  double completed() const { return static_cast<double>(claimed_); }
  double remaining() const { return static_cast<double>(letters_.all.size() - claimed_); }

 private:
  Letters letters_;
  size_t claimed_ = 0;
};

// Emits a word's letters, two at a time.
struct Spell {
  static Letters InitialRestriction(const std::string& word) { return {word}; }

  static std::vector<Letters> Split(const std::string& /*word*/, const Letters& letters) {
    return {{letters.all.substr(0, 1)}, {letters.all.substr(1)}};
  }

  Continuation Process(const std::string& /*word*/, RestrictionTracker<Letters>& tracker,
                       Emitter<std::string>& emit) const {
    std::string taken;
    for (const char letter : tracker.restriction().all.substr(0, 2)) {
      if (tracker.TryClaim(letter)) taken += letter;
    }
    emit(taken);
    return resumes ? Continuation::Resume(Duration(1)) : Continuation::Stop();
  }

  bool resumes = true;
};

TEST_CASE("a restriction of the user's own is split at the start, and resumed where it paused") {
  const Pipeline pipeline(OnEachEngine());
  pipeline | Create({"abcdef", "xy"}) | ParDo(Spell()) |
      AssertThat(HasElements({"a", "bc", "de", "f", "x", "y"}));
  CheckSucceeds(pipeline);
}

TEST_CASE("a splittable DoFn that stops early fails, since work would be lost") {
  const Pipeline pipeline;
  pipeline | Create({"abcdef"}) | ParDo(Spell{.resumes = false});
  const PipelineResult result = pipeline.Run();
  CHECK_THAT(result.error, HasText("ParDo(Spell)") && HasText("left over: def"));
  CHECK_THAT(result.error, HasText("element: \"abcdef\"\n  restriction: \"bcdef\"\n"));
}

std::atomic<int> attempts;

// Stays on the first letter until the runner has taken some of the others, and then may fail.
struct AwaitSplit {
  static Letters InitialRestriction(const std::string& word) { return {word}; }

  void Process(const std::string& word, RestrictionTracker<Letters>& tracker,
               Emitter<std::string>& emit) const {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
    for (const char letter : tracker.restriction().all) {
      if (!tracker.TryClaim(letter)) return;
      emit(std::string(1, letter));
      if (letter != word.front()) continue;
      while (tracker.restriction().all == word) {
        if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("no split came");
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
      if (attempts++ < failures) throw std::runtime_error("a failure after the split");
    }
  }

  int failures = 0;
};

TEST_CASE("an idle worker takes part of a running element, and a retry runs only the rest") {
  attempts = 0;
  const int failures = GENERATE(0, 1);
  const Pipeline pipeline({.parallelism = 2});
  pipeline | Create({"abcdef"}) | ParDo(AwaitSplit{failures}) |
      AssertThat(HasElements({"a", "b", "c", "d", "e", "f"}));
  CheckSucceeds(pipeline);
  CHECK(attempts == failures + 1);
}

}  // namespace
}  // namespace joist::test
