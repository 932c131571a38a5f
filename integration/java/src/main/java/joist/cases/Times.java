package joist.cases;

import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.TimestampedValue;
import org.joda.time.Duration;
import org.joda.time.Instant;

/** Short ways to write event times, which the cases count in milliseconds. */
final class Times {
  private Times() {}

  static <T> TimestampedValue<T> at(long millis, T value) {
    return TimestampedValue.of(value, new Instant(millis));
  }

  static <T> Window<T> windowsOf(long millis) {
    return Window.into(FixedWindows.of(Duration.millis(millis)));
  }
}
