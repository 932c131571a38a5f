#include <stdexcept>

#include "cases.h"
#include "joist/state.h"
#include "joist/transforms/combine.h"
#include "joist/transforms/combiners.h"
#include "joist/transforms/create.h"
#include "joist/transforms/external.h"

namespace joist::test {
namespace {

// Two inputs, of which one is read as a side input, and two outputs.
struct SplitByPrice {
  static constexpr std::array kFieldNames{"surcharge"};
  static constexpr std::array kInputTags{"sales", "limit"};
  static constexpr std::array kOutputTags{"cheap", "dear"};

  void Process(const Sale& sale, const int64_t& limit, Emitter<Sale>& cheap,
               Emitter<std::string>& dear) const {
    if (sale.cents + surcharge > limit) return dear(sale.item);
    cheap({sale.item, sale.cents + surcharge, sale.coupon});
  }

  auto Expand(const PCollection<Sale>& sales, const PCollection<int64_t>& limit) const {
    if (surcharge < 0) throw std::invalid_argument("the surcharge cannot be negative");
    return sales | ParDo(*this, AsSingleton(limit));
  }

  int32_t surcharge = 0;
};

struct Names {
  static constexpr std::array kFieldNames{"names"};

  PCollection<std::string> Expand(const PBegin& begin) const { return begin | Create(names); }

  std::vector<std::string> names;
};

struct SumPerKey {
  PTable<std::string, int64_t> Expand(const PTable<std::string, int64_t>& values) const {
    return values | CombinePerKey(Sum());
  }
};

struct CountOff {
  void Process(const std::pair<std::string, int64_t>& element,
               Emitter<std::pair<std::string, int64_t>>& emit) {
    const int64_t number = seen.Read().value_or(0) + 1;
    seen.Write(number);
    emit({element.first, number});
  }

  ValueState<int64_t> seen{"seen"};
};

struct NumberPerKey {
  PTable<std::string, int64_t> Expand(const PTable<std::string, int64_t>& values) const {
    return values | ParDo(CountOff());
  }
};

// Passes its input on to a transform of yet another service.
struct Delegate {
  static constexpr std::array kFieldNames{"service", "wanted"};

  PCollection<std::string> Expand(const PCollection<std::string>& texts) const {
    return texts | External<std::string>(service, SchemaTransform(wanted));
  }

  std::string service;
  std::string wanted;
};

}  // namespace

void AddServedTransforms(ExpansionService& service) {
  service.Add<SplitByPrice>("test:split_by_price", "Separates cheap sales from dear ones.");
  service.Add<Names>("test:names");
  service.Add<SumPerKey>("test:sum_per_key");
  service.Add<NumberPerKey>("test:number_per_key");
  service.Add<Delegate>("test:delegate");
}

}  // namespace joist::test
