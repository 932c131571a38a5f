package joist.cases;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.File;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import org.apache.beam.sdk.metrics.DistributionResult;
import org.apache.beam.sdk.metrics.MetricNameFilter;
import org.apache.beam.sdk.metrics.MetricQueryResults;
import org.apache.beam.sdk.metrics.MetricResult;
import org.apache.beam.sdk.metrics.Metrics;
import org.apache.beam.sdk.metrics.MetricsFilter;
import org.apache.beam.sdk.state.CombiningState;
import org.apache.beam.sdk.state.StateSpec;
import org.apache.beam.sdk.state.StateSpecs;
import org.apache.beam.sdk.testing.PAssert;
import org.apache.beam.sdk.testing.TestPipeline;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.Sum;
import org.apache.beam.sdk.transforms.WithKeys;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** What a bundle leaves behind when it fails, and when it succeeds. */
@SuppressWarnings("serial")
public final class BundleCases {
  @Rule public final TestPipeline pipeline = TestPipeline.create();
  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  /** Numbers its elements. Its first bundle fails at its end, with state and output written. */
  private static final class NumberAndFailOnce extends DoFn<KV<String, String>, Integer> {
    private final File marker;

    @StateId("count")
    private final StateSpec<CombiningState<Integer, int[], Integer>> countSpec =
        StateSpecs.combining(Sum.ofIntegers());

    NumberAndFailOnce(File marker) {
      this.marker = marker;
    }

    @ProcessElement
    public void process(
        @StateId("count") CombiningState<Integer, int[], Integer> count,
        OutputReceiver<Integer> out) {
      count.add(1);
      out.output(count.read());
    }

    @FinishBundle
    public void finish() throws IOException {
      if (marker.createNewFile()) {
        throw new IOException("the first attempt fails");
      }
    }
  }

  @Test
  public void failedAttemptIsRetriedAndLeavesNothing() {
    File marker = new File(folder.getRoot(), "failed");

    PCollection<Integer> numbers =
        pipeline
            .apply(Create.of("a", "b", "c"))
            .apply(WithKeys.of("key"))
            .apply(ParDo.of(new NumberAndFailOnce(marker)));

    PAssert.that(numbers).containsInAnyOrder(1, 2, 3);
    pipeline.run();
    assertTrue("no attempt failed", marker.exists());
  }

  private static final class Reject extends DoFn<String, Void> {
    @ProcessElement
    public void process(@Element String order) {
      throw new IllegalArgumentException("cannot parse " + order);
    }
  }

  @Test
  public void lastingFailureNamesTheTransformAndTheException() {
    pipeline.apply(Create.of("order 17")).apply("ParseOrders", ParDo.of(new Reject()));

    String message = assertThrows(RuntimeException.class, pipeline::run).getMessage();

    assertThat(message, containsString("ParseOrders"));
    assertThat(message, containsString("IllegalArgumentException: cannot parse order 17"));
  }

  private static final class Measure extends DoFn<String, Void> {
    @ProcessElement
    public void process(@Element String word) {
      Metrics.counter("words", "count").inc();
      Metrics.distribution("words", "length").update(word.length());
      Metrics.gauge("words", "answer").set(42);
      Metrics.stringSet("words", "initials").add(word.substring(0, 1));
    }
  }

  @Test
  public void metricsOfEachKindReachTheClient() {
    pipeline
        .apply(Create.of("a", "beam", "and", "joist"))
        .apply("Measure", ParDo.of(new Measure()));
    MetricsFilter ofMeasure =
        MetricsFilter.builder()
            .addStep("Measure")
            .addNameFilter(MetricNameFilter.inNamespace("words"))
            .build();

    MetricQueryResults metrics = pipeline.run().metrics().queryMetrics(ofMeasure);

    assertEquals(Long.valueOf(4), only(metrics.getCounters()));
    assertEquals(DistributionResult.create(13, 4, 1, 5), only(metrics.getDistributions()));
    assertEquals(42, only(metrics.getGauges()).getValue());
    assertEquals(Set.of("a", "b", "j"), only(metrics.getStringSets()).getStringSet());
  }

  private static <T> T only(Iterable<MetricResult<T>> results) {
    List<MetricResult<T>> all = Lists.of(results);
    assertEquals(all.toString(), 1, all.size());
    return all.get(0).getAttempted();
  }
}
