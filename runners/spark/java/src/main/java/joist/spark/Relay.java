package joist.spark;

import java.io.Serializable;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.SparkPlugin;

/** The plugin by which executors reach the driver while their tasks run. */
public final class Relay implements SparkPlugin, DriverPlugin {
  /**
   * From the tasks of one job in one executor.
   *
   * @param failure null unless the job must end
   */
  record News(String job, List<String> reports, String failure) implements Serializable {}

  /** The answer to news of a job that the driver no longer runs. */
  static final Boolean HAS_ENDED = Boolean.TRUE;

  private static volatile Function<String, Optional<JobRun>> runningJobs;

  /** Spark makes the instances. */
  public Relay() {}

  static void deliverTo(Function<String, Optional<JobRun>> jobs) {
    runningJobs = jobs;
  }

  @Override
  public DriverPlugin driverPlugin() {
    return this;
  }

  @Override
  public ExecutorPlugin executorPlugin() {
    return Workers.inThisJvm();
  }

  @Override
  public Object receive(Object message) {
    News news = (News) message;
    Optional<JobRun> run = runningJobs.apply(news.job());
    if (run.isEmpty()) {
      return HAS_ENDED;
    }
    news.reports().forEach(run.get()::report);
    if (news.failure() != null) {
      run.get().stop(Message.failed(news.failure()));
    }
    return !HAS_ENDED;
  }
}
