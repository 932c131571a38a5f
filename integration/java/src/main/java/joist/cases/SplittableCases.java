package joist.cases;

import java.util.List;
import java.util.stream.LongStream;
import org.apache.beam.sdk.io.range.OffsetRange;
import org.apache.beam.sdk.testing.PAssert;
import org.apache.beam.sdk.testing.TestPipeline;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.splittabledofn.RestrictionTracker;
import org.apache.beam.sdk.values.PCollection;
import org.junit.Rule;
import org.junit.Test;

/** A splittable DoFn. */
@SuppressWarnings("serial")
public final class SplittableCases {
  @Rule public final TestPipeline pipeline = TestPipeline.create();

  /** Emits the numbers below its element, in ranges of 250. It pauses after each hundredth. */
  @DoFn.BoundedPerElement
  private static final class CountUpTo extends DoFn<Long, Long> {
    @GetInitialRestriction
    public OffsetRange wholeRange(@Element Long end) {
      return new OffsetRange(0, end);
    }

    @SplitRestriction
    public void split(@Restriction OffsetRange range, OutputReceiver<OffsetRange> out) {
      range.split(250, 1).forEach(out::output);
    }

    @ProcessElement
    public ProcessContinuation process(
        RestrictionTracker<OffsetRange, Long> tracker, OutputReceiver<Long> out) {
      for (long next = tracker.currentRestriction().getFrom(); tracker.tryClaim(next); ++next) {
        out.output(next);
        if (next % 100 == 0) {
          return ProcessContinuation.resume();
        }
      }
      return ProcessContinuation.stop();
    }
  }

  @Test
  public void splitAndResumedRangesGiveEachNumberOnce() {
    List<Long> expected = LongStream.range(0, 1000).boxed().toList();

    PCollection<Long> numbers = pipeline.apply(Create.of(1000L)).apply(ParDo.of(new CountUpTo()));

    PAssert.that(numbers).containsInAnyOrder(expected);
    pipeline.run();
  }
}
