// The operator behind a ParDo that has state or timers.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "joist/harness/keyed_state.h"
#include "joist/harness/pardo_operator.h"

namespace joist::internal {

template <typename Spec>
class StatefulOperator final : public ParDoOperator<Spec> {
 public:
  using In = typename Spec::In;
  using Fn = typename Spec::Fn;
  using Key = typename In::first_type;

  StatefulOperator(typename Spec::Fields fields, OperatorContext& context)
      : ParDoOperator<Spec>(std::move(fields), context),
        state_(context.OpenKeyedState(Codec<Key>::Spec(), CellSpecsOf(this->fn()))) {
    size_t index = 0;
    ForEachCell(this->fn(), [&](StateCell& cell) {
      cell.state_ = &state_;
      cell.index_ = index++;
    });
  }

  void Consume(const Batch& batch) override {
    const Column<In>& column = TypedBatch<In>::ColumnOf(batch);
    if (state_.StartBatch()) {
      batch.ForEachRun([&](const ElementInfo& info, size_t begin, size_t end) {
        for (size_t i = begin; i < end; ++i) state_.Expect(EncodeKey(column, i), info);
      });
      state_.FetchExpected();
    }
    batch.ForEachRun([&](const ElementInfo& info, size_t begin, size_t end) {
      this->SetInfo(info);
      for (size_t i = begin; i < end; ++i) {
        state_.Enter(EncodeKey(column, i), info);
        this->Process(column, i, info);
      }
    });
    state_.Leave();
    this->Flush();
  }

  void Fire(std::string_view encoded_key, const ElementInfo& info,
            const FiredTimer& timer) override {
    ByteReader in(encoded_key);
    [[maybe_unused]] const Key key = joist::Decode<Key>(in);
    this->SetInfo(info);
    state_.Enter(encoded_key, info);
    if (timer.name == kWindowExpirationFamily) {
      if constexpr (requires { &Fn::OnWindowExpiration; }) {
        this->CallMethod(&Fn::OnWindowExpiration, key, info, nullptr);
      }
    } else if constexpr (requires { &Fn::OnTimer; }) {
      this->CallMethod(&Fn::OnTimer, key, info, &timer);
    }
    state_.Leave();
    this->Flush();
  }

 private:
  std::string_view EncodeKey(const Column<In>& column, size_t index) {
    key_.Clear();
    Codec<Key>::Encode(column.ViewAt(index).first, key_);
    return key_.view();
  }

  KeyedState& state_;
  ByteWriter key_;
};

}  // namespace joist::internal
