package joist.cases;

import static joist.cases.Times.at;
import static joist.cases.Times.windowsOf;

import org.apache.beam.sdk.coders.VarIntCoder;
import org.apache.beam.sdk.testing.PAssert;
import org.apache.beam.sdk.testing.TestPipeline;
import org.apache.beam.sdk.testing.TestStream;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.Sum;
import org.apache.beam.sdk.transforms.windowing.AfterPane;
import org.apache.beam.sdk.transforms.windowing.AfterWatermark;
import org.apache.beam.sdk.transforms.windowing.IntervalWindow;
import org.apache.beam.sdk.transforms.windowing.PaneInfo;
import org.apache.beam.sdk.transforms.windowing.Sessions;
import org.apache.beam.sdk.transforms.windowing.SlidingWindows;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.TypeDescriptors;
import org.apache.beam.sdk.values.WindowedValue;
import org.apache.beam.sdk.values.WindowedValues;
import org.joda.time.Duration;
import org.joda.time.Instant;
import org.junit.Rule;
import org.junit.Test;

/** Sums by window and pane. */
@SuppressWarnings("serial")
public final class WindowCases {
  @Rule public final TestPipeline pipeline = TestPipeline.create();

  @Test
  public void slidingWindowsOverlap() {
    PCollection<Integer> input =
        pipeline
            .apply(Create.timestamped(at(1, 1), at(11, 2)))
            .apply(Window.into(SlidingWindows.of(Duration.millis(20)).every(Duration.millis(10))));

    PAssert.that(sumPanes(input))
        .containsInAnyOrder("[-10, 10) ON_TIME 1", "[0, 20) ON_TIME 3", "[10, 30) ON_TIME 2");
    pipeline.run();
  }

  @Test
  public void sessionsMerge() {
    PCollection<Integer> input =
        pipeline
            .apply(Create.timestamped(at(0, 1), at(16, 2), at(8, 4), at(40, 8)))
            .apply(Window.into(Sessions.withGapDuration(Duration.millis(10))));

    PAssert.that(sumPanes(input)).containsInAnyOrder("[0, 26) ON_TIME 7", "[40, 50) ON_TIME 8");
    pipeline.run();
  }

  @Test
  public void accumulatingPanesAreEarlyOnTimeAndLate() {
    PCollection<Integer> input =
        pipeline.apply(earlyAndLateInput()).apply(triggered().accumulatingFiredPanes());

    PAssert.that(sumPanes(input))
        .containsInAnyOrder("[0, 10) EARLY 3", "[0, 10) ON_TIME 7", "[0, 10) LATE 15");
    pipeline.run();
  }

  @Test
  public void discardingPanesHoldOnlyWhatIsNew() {
    PCollection<Integer> input =
        pipeline.apply(earlyAndLateInput()).apply(triggered().discardingFiredPanes());

    PAssert.that(sumPanes(input))
        .containsInAnyOrder("[0, 10) EARLY 3", "[0, 10) ON_TIME 4", "[0, 10) LATE 8");
    pipeline.run();
  }

  @Test
  public void windowedValuesCanBeElements() {
    IntervalWindow window = new IntervalWindow(new Instant(0), new Instant(10));
    WindowedValue<Integer> five = WindowedValues.of(5, new Instant(3), window, PaneInfo.NO_FIRING);

    PCollection<Integer> values =
        pipeline
            .apply(
                Create.of(five)
                    .withCoder(
                        WindowedValues.getFullCoder(VarIntCoder.of(), IntervalWindow.getCoder())))
            .apply(MapElements.into(TypeDescriptors.integers()).via(WindowedValue::getValue));

    PAssert.that(values).containsInAnyOrder(5);
    pipeline.run();
  }

  /** All of it is in the window [0, 10). The 8 is late, and the 16 is too late. */
  private static TestStream<Integer> earlyAndLateInput() {
    return TestStream.create(VarIntCoder.of())
        .addElements(at(1, 1), at(2, 2))
        .addElements(at(3, 4))
        .advanceWatermarkTo(new Instant(12))
        .addElements(at(4, 8))
        .advanceWatermarkTo(new Instant(15))
        .addElements(at(5, 16))
        .advanceWatermarkToInfinity();
  }

  private static Window<Integer> triggered() {
    Window<Integer> windows = windowsOf(10);
    return windows
        .triggering(
            AfterWatermark.pastEndOfWindow()
                .withEarlyFirings(AfterPane.elementCountAtLeast(2))
                .withLateFirings(AfterPane.elementCountAtLeast(1)))
        .withAllowedLateness(Duration.millis(5));
  }

  private static PCollection<String> sumPanes(PCollection<Integer> input) {
    return input.apply(Sum.integersGlobally().withoutDefaults()).apply(ParDo.of(new Describe()));
  }

  private static final class Describe extends DoFn<Integer, String> {
    @ProcessElement
    public void process(
        @Element Integer sum, IntervalWindow window, PaneInfo pane, OutputReceiver<String> out) {
      long start = window.start().getMillis();
      long end = window.end().getMillis();
      out.output(String.format("[%d, %d) %s %d", start, end, pane.getTiming(), sum));
    }
  }
}
