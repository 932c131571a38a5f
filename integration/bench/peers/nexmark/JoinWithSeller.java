package nexmark;

import nexmark.Events.Person;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.streaming.api.functions.co.KeyedCoProcessFunction;
import org.apache.flink.util.Collector;

/** Joins people with pairs of a seller and an auction. Either side may come first. */
final class JoinWithSeller
    extends KeyedCoProcessFunction<
        Long, Person, Tuple2<Long, Long>, Tuple4<String, String, String, Long>> {
  private static final long MINUTE = 60_000;

  private transient ValueState<Person> seller;
  private transient ListState<Long> waiting;

  @Override
  public void open(OpenContext context) {
    seller = getRuntimeContext().getState(new ValueStateDescriptor<>("seller", Person.class));
    waiting = getRuntimeContext().getListState(new ListStateDescriptor<>("waiting", Types.LONG));
  }

  @Override
  public void processElement1(
      Person person, Context context, Collector<Tuple4<String, String, String, Long>> out)
      throws Exception {
    seller.update(person);
    for (long auction : waiting.get()) out.collect(suggestion(person, auction));
    waiting.clear();
    forgetLater(context);
  }

  @Override
  public void processElement2(
      Tuple2<Long, Long> auction,
      Context context,
      Collector<Tuple4<String, String, String, Long>> out)
      throws Exception {
    Person known = seller.value();
    if (known == null) {
      waiting.add(auction.f1);
    } else {
      out.collect(suggestion(known, auction.f1));
    }
    forgetLater(context);
  }

  @Override
  public void onTimer(
      long time, OnTimerContext context, Collector<Tuple4<String, String, String, Long>> out) {
    seller.clear();
    waiting.clear();
  }

  private static Tuple4<String, String, String, Long> suggestion(Person person, long auction) {
    return Tuple4.of(person.name, person.city, person.state, auction);
  }

  /** The time is rounded, so that one seller's timers coalesce. */
  private void forgetLater(Context context) {
    context.timerService().registerEventTimeTimer((context.timestamp() / MINUTE + 10) * MINUTE);
  }
}
