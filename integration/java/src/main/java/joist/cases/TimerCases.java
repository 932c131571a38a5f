package joist.cases;

import static joist.cases.Times.at;

import org.apache.beam.sdk.coders.StringUtf8Coder;
import org.apache.beam.sdk.state.TimeDomain;
import org.apache.beam.sdk.state.Timer;
import org.apache.beam.sdk.state.TimerMap;
import org.apache.beam.sdk.state.TimerSpec;
import org.apache.beam.sdk.state.TimerSpecs;
import org.apache.beam.sdk.testing.PAssert;
import org.apache.beam.sdk.testing.TestPipeline;
import org.apache.beam.sdk.testing.TestStream;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.WithKeys;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.joda.time.Duration;
import org.joda.time.Instant;
import org.junit.Rule;
import org.junit.Test;

/** Timers in both time domains. */
@SuppressWarnings("serial")
public final class TimerCases {
  @Rule public final TestPipeline pipeline = TestPipeline.create();

  /** Reports each user who has been silent for 10 ms. */
  private static final class NoticeSilence extends DoFn<KV<String, String>, String> {
    @TimerFamily("silence")
    private final TimerSpec silenceSpec = TimerSpecs.timerMap(TimeDomain.EVENT_TIME);

    @ProcessElement
    public void process(
        @Element KV<String, String> visit,
        @Timestamp Instant time,
        @TimerFamily("silence") TimerMap silence) {
      silence.set(visit.getValue(), time.plus(Duration.millis(10)));
    }

    @OnTimerFamily("silence")
    public void onSilence(
        @TimerId String user, @Timestamp Instant time, OutputReceiver<String> out) {
      out.output(user + " at " + time.getMillis());
    }
  }

  @Test
  public void eventTimeTimerFiresOnceWhereItWasLastSet() {
    TestStream<String> visits =
        TestStream.create(StringUtf8Coder.of())
            .addElements(at(0, "ann"), at(1, "bob"))
            .advanceWatermarkTo(new Instant(5))
            .addElements(at(5, "ann"))
            .advanceWatermarkTo(new Instant(12))
            .addElements(at(12, "ann"), at(13, "bob"))
            .advanceWatermarkToInfinity();

    PCollection<String> silences =
        pipeline.apply(visits).apply(WithKeys.of("site")).apply(ParDo.of(new NoticeSilence()));

    PAssert.that(silences).containsInAnyOrder("bob at 11", "ann at 22", "bob at 23");
    pipeline.run();
  }

  private static final class Remind extends DoFn<KV<String, Integer>, String> {
    @TimerId("reminder")
    private final TimerSpec reminderSpec = TimerSpecs.timer(TimeDomain.PROCESSING_TIME);

    @ProcessElement
    public void process(@TimerId("reminder") Timer reminder) {
      reminder.offset(Duration.millis(10)).setRelative();
    }

    @OnTimer("reminder")
    public void onReminder(@Key String key, TimeDomain domain, OutputReceiver<String> out) {
      out.output(key + " in " + domain);
    }
  }

  @Test
  public void processingTimeTimerFiresForEachKey() {
    PCollection<String> reminders =
        pipeline.apply(Create.of(KV.of("a", 1), KV.of("b", 2))).apply(ParDo.of(new Remind()));

    PAssert.that(reminders).containsInAnyOrder("a in PROCESSING_TIME", "b in PROCESSING_TIME");
    pipeline.run();
  }
}
