package joist.cases;

import static joist.cases.Times.at;
import static joist.cases.Times.windowsOf;

import java.util.List;
import java.util.Map;
import org.apache.beam.sdk.coders.BigEndianIntegerCoder;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.LengthPrefixCoder;
import org.apache.beam.sdk.coders.VarIntCoder;
import org.apache.beam.sdk.state.BagState;
import org.apache.beam.sdk.state.CombiningState;
import org.apache.beam.sdk.state.MapState;
import org.apache.beam.sdk.state.MultimapState;
import org.apache.beam.sdk.state.OrderedListState;
import org.apache.beam.sdk.state.SetState;
import org.apache.beam.sdk.state.StateSpec;
import org.apache.beam.sdk.state.StateSpecs;
import org.apache.beam.sdk.state.ValueState;
import org.apache.beam.sdk.testing.PAssert;
import org.apache.beam.sdk.testing.TestPipeline;
import org.apache.beam.sdk.testing.TestStream;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.Sum;
import org.apache.beam.sdk.transforms.WithKeys;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.TimestampedValue;
import org.joda.time.Instant;
import org.junit.Rule;
import org.junit.Test;

/**
 * Every kind of state. One window gets 3, 1, 3 and 2, each in a bundle of its own, and the next
 * gets 7. Each function describes what it holds when its window expires.
 */
@SuppressWarnings("serial")
public final class StateCases {
  @Rule public final TestPipeline pipeline = TestPipeline.create();

  private static final class KeepSimpleState extends DoFn<KV<String, Integer>, String> {
    @StateId("last")
    private final StateSpec<ValueState<Integer>> lastSpec = StateSpecs.value();

    @StateId("all")
    private final StateSpec<BagState<Integer>> allSpec = StateSpecs.bag();

    @StateId("sum")
    private final StateSpec<CombiningState<Integer, int[], Integer>> sumSpec =
        StateSpecs.combining(Sum.ofIntegers());

    @ProcessElement
    public void process(
        @Element KV<String, Integer> element,
        @StateId("last") ValueState<Integer> last,
        @StateId("all") BagState<Integer> all,
        @StateId("sum") CombiningState<Integer, int[], Integer> sum) {
      last.write(element.getValue());
      all.add(element.getValue());
      sum.add(element.getValue());
    }

    @OnWindowExpiration
    public void expire(
        @StateId("last") ValueState<Integer> last,
        @StateId("all") BagState<Integer> all,
        @StateId("sum") CombiningState<Integer, int[], Integer> sum,
        OutputReceiver<String> out) {
      out.output("last " + last.read() + " of " + Lists.sorted(all.read()) + " = " + sum.read());
    }
  }

  @Test
  public void valueBagAndCombiningState() {
    check(new KeepSimpleState(), "last 2 of [1, 2, 3, 3] = 9", "last 7 of [7] = 7");
  }

  /** A number that is in the set already is taken out of it. The map counts. */
  private static final class KeepSetAndMap extends DoFn<KV<String, Integer>, String> {
    @StateId("odd")
    private final StateSpec<SetState<Integer>> oddSpec = StateSpecs.set();

    @StateId("counts")
    private final StateSpec<MapState<Integer, Integer>> countsSpec = StateSpecs.map();

    @ProcessElement
    public void process(
        @Element KV<String, Integer> element,
        @StateId("odd") SetState<Integer> odd,
        @StateId("counts") MapState<Integer, Integer> counts) {
      int number = element.getValue();
      if (odd.contains(number).read()) {
        odd.remove(number);
      } else {
        odd.add(number);
      }
      counts.put(number, counts.getOrDefault(number, 0).read() + 1);
    }

    @OnWindowExpiration
    public void expire(
        @StateId("odd") SetState<Integer> odd,
        @StateId("counts") MapState<Integer, Integer> counts,
        OutputReceiver<String> out) {
      out.output(Lists.sorted(odd.read()) + " " + describe(counts.entries().read()));
    }
  }

  @Test
  public void setAndMapState() {
    check(new KeepSetAndMap(), "[1, 2] [1=1, 2=1, 3=2]", "[7] [7=1]");
  }

  private static final class KeepByParity extends DoFn<KV<String, Integer>, String> {
    @StateId("numbers")
    private final StateSpec<MultimapState<Integer, Integer>> numbersSpec;

    KeepByParity(Coder<Integer> valueCoder) {
      numbersSpec = StateSpecs.multimap(VarIntCoder.of(), valueCoder);
    }

    @ProcessElement
    public void process(
        @Element KV<String, Integer> element,
        @StateId("numbers") MultimapState<Integer, Integer> numbers) {
      numbers.put(element.getValue() % 2, element.getValue());
    }

    @OnWindowExpiration
    public void expire(
        @StateId("numbers") MultimapState<Integer, Integer> numbers, OutputReceiver<String> out) {
      out.output(Lists.sorted(numbers.keys().read()) + " " + describe(numbers.entries().read()));
    }
  }

  @Test
  public void multimapState() {
    check(new KeepByParity(VarIntCoder.of()), "[0, 1] [0=2, 1=1, 1=3, 1=3]", "[1] [1=7]");
  }

  @Test
  public void multimapStateWithValuesThatOnlyJavaCanRead() {
    Coder<Integer> values = LengthPrefixCoder.of(BigEndianIntegerCoder.of());
    check(new KeepByParity(values), "[0, 1] [0=2, 1=1, 1=3, 1=3]", "[1] [1=7]");
  }

  /** Sorts each number by its own value. A 2 removes those below it. */
  private static final class KeepInOrder extends DoFn<KV<String, Integer>, String> {
    @StateId("numbers")
    private final StateSpec<OrderedListState<Integer>> numbersSpec =
        StateSpecs.orderedList(VarIntCoder.of());

    @ProcessElement
    public void process(
        @Element KV<String, Integer> element,
        @StateId("numbers") OrderedListState<Integer> numbers) {
      numbers.add(at(element.getValue(), element.getValue()));
      if (element.getValue() == 2) {
        numbers.clearRange(Instant.EPOCH, new Instant(2));
      }
    }

    @OnWindowExpiration
    public void expire(
        @StateId("numbers") OrderedListState<Integer> numbers, OutputReceiver<String> out) {
      Iterable<TimestampedValue<Integer>> below3 = numbers.readRange(Instant.EPOCH, new Instant(3));
      out.output(values(numbers.read()) + " begins with " + values(below3));
    }

    private static List<Integer> values(Iterable<TimestampedValue<Integer>> entries) {
      return Lists.of(entries).stream().map(TimestampedValue::getValue).toList();
    }
  }

  @Test
  public void orderedListState() {
    check(new KeepInOrder(), "[2, 3, 3] begins with [2]", "[7] begins with []");
  }

  private void check(DoFn<KV<String, Integer>, String> function, String... expected) {
    TestStream<Integer> numbers =
        TestStream.create(VarIntCoder.of())
            .addElements(at(0, 3))
            .addElements(at(1, 1))
            .addElements(at(10, 7))
            .addElements(at(2, 3))
            .addElements(at(3, 2))
            .advanceWatermarkToInfinity();

    PCollection<String> held =
        pipeline
            .apply(numbers)
            .apply(windowsOf(10))
            .apply(WithKeys.of("key"))
            .apply(ParDo.of(function));

    PAssert.that(held).containsInAnyOrder(expected);
    pipeline.run();
  }

  private static List<String> describe(Iterable<Map.Entry<Integer, Integer>> entries) {
    return Lists.of(entries).stream().map(e -> e.getKey() + "=" + e.getValue()).sorted().toList();
  }
}
