package joist.flink;

import org.apache.flink.api.common.accumulators.Accumulator;
import org.apache.flink.api.common.accumulators.SimpleAccumulator;

/** Carries a text to the JobManager, whose REST API shows it to Joist's job server. */
final class LatestText implements SimpleAccumulator<String> {
  private static final long serialVersionUID = 1;

  private volatile String text = ""; // The thread that sends heartbeats reads it.

  @Override
  public void add(String newer) {
    text = newer;
  }

  @Override
  public String getLocalValue() {
    return text;
  }

  @Override
  public void resetLocal() {
    text = "";
  }

  @Override
  public void merge(Accumulator<String, String> other) {
    text = other.getLocalValue();
  }

  @Override
  public LatestText clone() {
    LatestText copy = new LatestText();
    copy.add(text);
    return copy;
  }
}
