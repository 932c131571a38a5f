package joist.suite;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.locks.LockSupport;
import org.apache.beam.runners.portability.PortableRunner;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.PipelineRunner;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.testing.TestPipelineOptions;

/**
 * Beam's PortableRunner, made to behave as tests expect: it returns only once the job is done, and
 * throws otherwise. Beam's own wrapper would sleep for three seconds in each job.
 */
public final class BlockingRunner extends PipelineRunner<PipelineResult> {
  private static final Duration POLL_INTERVAL = Duration.ofMillis(20);

  private final PipelineOptions options;

  private BlockingRunner(PipelineOptions options) {
    this.options = options;
  }

  public static BlockingRunner fromOptions(PipelineOptions options) {
    return new BlockingRunner(options);
  }

  @Override
  public PipelineResult run(Pipeline pipeline) {
    PipelineResult job = PortableRunner.fromOptions(options).run(pipeline);
    awaitEndOrCancel(job);
    PipelineResult.State state = job.waitUntilFinish(); // Throws the error of a failed job.
    if (state != PipelineResult.State.DONE) {
      throw new IllegalStateException("the job ended as " + state);
    }
    return job;
  }

  private void awaitEndOrCancel(PipelineResult job) {
    long timeout = options.as(TestPipelineOptions.class).getTestTimeoutSeconds();
    Instant deadline = Instant.now().plusSeconds(timeout);
    while (!job.getState().isTerminal()) {
      if (Thread.currentThread().isInterrupted() || Instant.now().isAfter(deadline)) {
        Thread.interrupted(); // Otherwise gRPC would abandon the call.
        cancel(job);
        return;
      }
      LockSupport.parkNanos(POLL_INTERVAL.toNanos());
    }
  }

  private static void cancel(PipelineResult job) {
    try {
      job.cancel();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
