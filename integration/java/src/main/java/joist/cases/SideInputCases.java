package joist.cases;

import static joist.cases.Times.at;
import static joist.cases.Times.windowsOf;
import static org.apache.beam.sdk.values.TypeDescriptors.strings;

import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.beam.sdk.testing.PAssert;
import org.apache.beam.sdk.testing.TestPipeline;
import org.apache.beam.sdk.transforms.Contextful;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.Requirements;
import org.apache.beam.sdk.transforms.SerializableBiFunction;
import org.apache.beam.sdk.transforms.Sum;
import org.apache.beam.sdk.transforms.View;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PCollectionView;
import org.junit.Rule;
import org.junit.Test;

/** Side inputs of each shape. */
public final class SideInputCases {
  @Rule public final TestPipeline pipeline = TestPipeline.create();

  @Test
  public void listHasEveryElement() {
    List<Integer> numbers = IntStream.rangeClosed(1, 1000).boxed().toList();
    PCollectionView<List<Integer>> view =
        pipeline.apply("Numbers", Create.of(numbers)).apply(View.asList());

    PCollection<String> seen =
        pipeline
            .apply("Main", Create.of("main"))
            .apply(read(view, (unused, list) -> list.size() + " add up to " + sum(list)));

    PAssert.that(seen).containsInAnyOrder("1000 add up to 500500");
    pipeline.run();
  }

  @Test
  public void multimapIsReadByKey() {
    PCollectionView<Map<String, Iterable<Integer>>> view =
        pipeline
            .apply("Pairs", Create.of(KV.of("a", 1), KV.of("a", 2), KV.of("b", 40)))
            .apply(View.asMultimap());

    PCollection<String> seen =
        pipeline
            .apply("Keys", Create.of("a", "b", "absent"))
            .apply(read(view, (key, map) -> key + "=" + sum(map.getOrDefault(key, List.of()))));

    PAssert.that(seen).containsInAnyOrder("a=3", "b=40", "absent=0");
    pipeline.run();
  }

  @Test
  public void singletonComesFromTheWindowThatTheMainWindowMapsTo() {
    PCollectionView<Integer> view =
        pipeline
            .apply("Side", Create.timestamped(at(1, 1), at(19, 2), at(20, 40)))
            .apply("By20", windowsOf(20))
            .apply(Sum.integersGlobally().asSingletonView());

    PCollection<String> seen =
        pipeline
            .apply("Main", Create.timestamped(at(0, "a"), at(10, "b"), at(25, "c"), at(40, "d")))
            .apply("By10", windowsOf(10))
            .apply(read(view, (name, total) -> name + "=" + total));

    PAssert.that(seen).containsInAnyOrder("a=3", "b=3", "c=40", "d=0");
    pipeline.run();
  }

  private static <T> MapElements<String, String> read(
      PCollectionView<T> view, SerializableBiFunction<String, T, String> describe) {
    return MapElements.into(strings())
        .via(
            Contextful.fn(
                (String element, Contextful.Fn.Context context) ->
                    describe.apply(element, context.sideInput(view)),
                Requirements.requiresSideInputs(view)));
  }

  private static int sum(Iterable<Integer> numbers) {
    return Lists.of(numbers).stream().mapToInt(Integer::intValue).sum();
  }
}
