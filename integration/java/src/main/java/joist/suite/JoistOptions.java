package joist.suite;

import org.apache.beam.sdk.options.PipelineOptions;

/** Some of Joist's pipeline options. Beam's Java SDK accepts only flags that a class declares. */
public interface JoistOptions extends PipelineOptions {
  Integer getParallelism();

  void setParallelism(Integer parallelism);

  String getMode();

  void setMode(String mode);
}
