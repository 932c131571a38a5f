package nexmark;

import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.ToLongFunction;
import nexmark.Events.Auction;
import nexmark.Events.Bid;
import nexmark.Events.Event;
import nexmark.Events.Person;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.windowing.WindowFunction;
import org.apache.flink.streaming.api.windowing.assigners.EventTimeSessionWindows;
import org.apache.flink.streaming.api.windowing.assigners.SlidingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.WindowAssigner;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;

/** Five of the queries in nexmark/queries.h. Each filters and projects before it shuffles. */
final class Queries {
  private static final Duration SIZE = Duration.ofSeconds(10);
  private static final Duration PERIOD = Duration.ofSeconds(5);
  private static final Set<String> LOCAL_STATES = Set.of("OR", "ID", "CA");
  private static final int PARTS = 32;

  private static final TypeInformation<Tuple2<Long, Long>> PAIR =
      Types.TUPLE(Types.LONG, Types.LONG);
  private static final TypeInformation<Tuple4<Long, Long, Long, Long>> ROW =
      Types.TUPLE(Types.LONG, Types.LONG, Types.LONG, Types.LONG);

  private interface Field<T> extends ToLongFunction<T>, Serializable {}

  private static final class Count implements AggregateFunction<Long, long[], Long> {
    @Override
    public long[] createAccumulator() {
      return new long[1];
    }

    @Override
    public long[] add(Long element, long[] count) {
      count[0]++;
      return count;
    }

    @Override
    public long[] merge(long[] count, long[] other) {
      count[0] += other[0];
      return count;
    }

    @Override
    public Long getResult(long[] count) {
      return count[0];
    }
  }

  /** Keeps all the values that share the greatest score. */
  private static final class AllGreatest<T> implements AggregateFunction<T, List<T>, List<T>> {
    private final Field<T> score;

    AllGreatest(Field<T> score) {
      this.score = score;
    }

    @Override
    public List<T> createAccumulator() {
      return new ArrayList<>();
    }

    @Override
    public List<T> add(T value, List<T> best) {
      long lead = best.isEmpty() ? 0 : score.applyAsLong(value) - score.applyAsLong(best.get(0));
      if (lead > 0) best.clear();
      if (lead >= 0) best.add(value);
      return best;
    }

    @Override
    public List<T> merge(List<T> best, List<T> other) {
      other.forEach(value -> add(value, best));
      return best;
    }

    @Override
    public List<T> getResult(List<T> best) {
      return best;
    }
  }

  private Queries() {}

  /** Gives the window's start and end, an id, and the number of bids with that id. */
  private static DataStream<Tuple4<Long, Long, Long, Long>> countBids(
      DataStream<Event> events, Field<Bid> id, WindowAssigner<Object, TimeWindow> windows) {
    FlatMapFunction<Event, Long> ids =
        (event, out) -> {
          if (event instanceof Bid bid) out.collect(id.applyAsLong(bid));
        };
    WindowFunction<Long, Tuple4<Long, Long, Long, Long>, Long, TimeWindow> describe =
        (key, window, counts, out) -> {
          long count = counts.iterator().next();
          out.collect(Tuple4.of(window.getStart(), window.getEnd(), key, count));
        };
    return events
        .flatMap(ids, Types.LONG)
        .keyBy(key -> key, Types.LONG)
        .window(windows)
        .aggregate(new Count(), describe, TypeInformation.of(long[].class), ROW);
  }

  /** In two steps, so that no one subtask sees every value: first by `part`, and then of all. */
  private static <T> DataStream<T> allGreatest(
      DataStream<T> values, Duration size, Field<T> part, Field<T> score) {
    TypeInformation<T> type = values.getType();
    TypeInformation<List<T>> list = Types.LIST(type);
    FlatMapFunction<List<T>, T> each = (best, out) -> best.forEach(out::collect);
    return values
        .keyBy(value -> (int) (part.applyAsLong(value) % PARTS), Types.INT)
        .window(TumblingEventTimeWindows.of(size))
        .aggregate(new AllGreatest<>(score), list, list)
        .flatMap(each, type)
        .windowAll(TumblingEventTimeWindows.of(size))
        .aggregate(new AllGreatest<>(score), list, list)
        .flatMap(each, type);
  }

  static DataStream<Tuple4<String, String, String, Long>> suggestLocalItems(
      DataStream<Event> events) {
    FlatMapFunction<Event, Person> people =
        (event, out) -> {
          if (event instanceof Person one && LOCAL_STATES.contains(one.state)) out.collect(one);
        };
    FlatMapFunction<Event, Tuple2<Long, Long>> auctions =
        (event, out) -> {
          if (event instanceof Auction one && one.category == 10) {
            out.collect(Tuple2.of(one.seller, one.id));
          }
        };
    DataStream<Event> rare = events.filter(event -> !(event instanceof Bid));
    return rare.flatMap(people, Types.POJO(Person.class))
        .connect(rare.flatMap(auctions, PAIR))
        .keyBy(person -> person.id, auction -> auction.f0, Types.LONG)
        .process(new JoinWithSeller());
  }

  static DataStream<Tuple4<Long, Long, Long, Long>> findHotItems(DataStream<Event> events) {
    var counts = countBids(events, bid -> bid.auction, SlidingEventTimeWindows.of(SIZE, PERIOD));
    // A window's results carry its last timestamp, so one period holds one window.
    return allGreatest(counts, PERIOD, count -> count.f2, count -> count.f3);
  }

  static DataStream<Tuple4<Long, Long, Long, Long>> findHighestBids(DataStream<Event> events) {
    FlatMapFunction<Event, Bid> bids =
        (event, out) -> {
          if (event instanceof Bid bid) out.collect(bid);
        };
    var all = events.flatMap(bids, Types.POJO(Bid.class));
    return allGreatest(all, SIZE, bid -> bid.auction, bid -> bid.price)
        .map(bid -> Tuple4.of(bid.auction, bid.bidder, bid.price, bid.time), ROW);
  }

  static DataStream<Tuple3<Long, String, Long>> monitorNewUsers(DataStream<Event> events) {
    FlatMapFunction<Event, Tuple2<Long, String>> names =
        (event, out) -> {
          if (event instanceof Person one) out.collect(Tuple2.of(one.id, one.name));
        };
    FlatMapFunction<Event, Tuple2<Long, Long>> reserves =
        (event, out) -> {
          if (event instanceof Auction one) out.collect(Tuple2.of(one.seller, one.reserve));
        };
    DataStream<Event> rare = events.filter(event -> !(event instanceof Bid));
    return rare.flatMap(names, Types.TUPLE(Types.LONG, Types.STRING))
        .join(rare.flatMap(reserves, PAIR))
        .where(name -> name.f0, Types.LONG)
        .equalTo(reserve -> reserve.f0, Types.LONG)
        .window(TumblingEventTimeWindows.of(SIZE))
        .apply(
            (name, reserve) -> Tuple3.of(name.f0, name.f1, reserve.f1),
            Types.TUPLE(Types.LONG, Types.STRING, Types.LONG));
  }

  static DataStream<Tuple4<Long, Long, Long, Long>> countBySession(DataStream<Event> events) {
    return countBids(events, bid -> bid.bidder, EventTimeSessionWindows.withGap(SIZE));
  }
}
