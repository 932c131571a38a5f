package nexmark;

import java.time.Duration;
import java.util.Locale;
import nexmark.Events.Event;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.common.eventtime.WatermarkGenerator;
import org.apache.flink.api.common.eventtime.WatermarkOutput;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.api.java.tuple.Tuple;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.util.Collector;

/** Runs one query on Flink, and prints what nexmark/main.cc does: Main QUERY EVENTS SEED CORES. */
public final class Main {
  /** The subtasks take turns at blocks of events, so that all are near the same event time. */
  private static final class Generate extends RichFlatMapFunction<Long, Event> {
    private static final long BLOCK = 500;
    private final long count;

    Generate(long count) {
      this.count = count;
    }

    @Override
    public void flatMap(Long seed, Collector<Event> out) {
      Events events = new Events(seed);
      long first = getRuntimeContext().getTaskInfo().getIndexOfThisSubtask() * BLOCK;
      long step = getRuntimeContext().getTaskInfo().getNumberOfParallelSubtasks() * BLOCK;
      for (long begin = first; begin < count; begin += step) emitBlock(events, begin, out);
    }

    private void emitBlock(Events events, long begin, Collector<Event> out) {
      for (long i = begin; i < Math.min(begin + BLOCK, count); i++) out.collect(events.at(i));
    }
  }

  /** One watermark for each second of event time, which keeps few windows open. */
  private static final class EachSecond implements WatermarkGenerator<Event> {
    private long next;

    @Override
    public void onEvent(Event event, long time, WatermarkOutput output) {
      if (time < next) return;
      output.emitWatermark(new Watermark(time - 1));
      next = time + 1000;
    }

    @Override
    public void onPeriodicEmit(WatermarkOutput output) {}
  }

  /** Digests results as nexmark/digest.h does. */
  private static final class Tally<T extends Tuple> extends RichFlatMapFunction<T, Long> {
    private final LongCounter results = new LongCounter();
    private final LongCounter checksum = new LongCounter();

    @Override
    public void open(OpenContext context) {
      getRuntimeContext().addAccumulator("results", results);
      getRuntimeContext().addAccumulator("checksum", checksum);
    }

    @Override
    public void flatMap(T result, Collector<Long> out) {
      long hash = 0;
      for (int i = 0; i < result.getArity(); i++) {
        Object field = result.getField(i);
        hash = Events.mix(hash + (field instanceof String text ? fold(text) : (Long) field) + 1);
      }
      results.add(1);
      checksum.add(hash >>> 32);
    }

    private static long fold(String text) {
      long folded = 0;
      for (int i = 0; i < text.length(); i++) folded = folded * 131 + text.charAt(i);
      return folded;
    }
  }

  private static StreamExecutionEnvironment environment(int parallelism) {
    Configuration config = new Configuration();
    config.setString("pipeline.object-reuse", "true");
    config.setString("pipeline.generic-types", "false"); // Refuses to fall back to Kryo.
    config.setString("taskmanager.memory.network.min", "256m");
    config.setString("taskmanager.memory.network.max", "256m");
    config.setString("rest.bind-address", "127.0.0.1");
    config.setString("jobmanager.bind-host", "127.0.0.1");
    config.setString("taskmanager.bind-host", "127.0.0.1");
    return StreamExecutionEnvironment.createLocalEnvironment(parallelism, config);
  }

  private static DataStream<? extends Tuple> query(String number, DataStream<Event> events) {
    return switch (number) {
      case "3" -> Queries.suggestLocalItems(events);
      case "5" -> Queries.findHotItems(events);
      case "7" -> Queries.findHighestBids(events);
      case "8" -> Queries.monitorNewUsers(events);
      case "11" -> Queries.countBySession(events);
      default -> throw new IllegalArgumentException("there is no query " + number);
    };
  }

  private static Duration cpuTime() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow();
  }

  public static void main(String[] args) throws Exception {
    if (args.length != 4) throw new IllegalArgumentException("usage: QUERY EVENTS SEED CORES");
    StreamExecutionEnvironment env = environment(Integer.parseInt(args[3]));
    DataStream<Event> events =
        env.fromData(Long.parseLong(args[2]))
            .broadcast()
            .flatMap(new Generate(Long.parseLong(args[1])))
            .assignTimestampsAndWatermarks(
                WatermarkStrategy.<Event>forGenerator(context -> new EachSecond())
                    .withTimestampAssigner((event, previous) -> event.time));
    query(args[0], events).flatMap(new Tally<>()).sinkTo(new DiscardingSink<>());

    long start = System.nanoTime();
    Duration cpuAtStart = cpuTime();
    JobExecutionResult result = env.execute("query " + args[0]);
    System.out.printf(
        Locale.ROOT,
        "{\"results\": %d, \"checksum\": %d, \"wall_s\": %.3f, \"cpu_s\": %.3f}%n",
        result.<Long>getAccumulatorResult("results"),
        result.<Long>getAccumulatorResult("checksum"),
        (System.nanoTime() - start) / 1e9,
        cpuTime().minus(cpuAtStart).toMillis() / 1e3);
  }
}
