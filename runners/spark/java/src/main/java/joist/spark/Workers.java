package joist.spark;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;

/** The native workers of one executor. Each stays until the driver says that its job has ended. */
final class Workers implements ExecutorPlugin {
  private static final Workers IN_THIS_JVM = new Workers();
  private static final long REPORT_MILLIS = 250;

  private final Map<String, JobWorker> byJob = new ConcurrentHashMap<>();
  private final ScheduledExecutorService reporter = Executors.newSingleThreadScheduledExecutor();
  private volatile PluginContext executor;

  private Workers() {}

  static Workers inThisJvm() {
    return IN_THIS_JVM;
  }

  @Override
  public void init(PluginContext context, Map<String, String> extraConf) {
    executor = context;
    reporter.scheduleWithFixedDelay(
        () -> byJob.forEach(this::report), REPORT_MILLIS, REPORT_MILLIS, TimeUnit.MILLISECONDS);
  }

  @Override
  public void shutdown() {
    reporter.shutdownNow();
    byJob.keySet().forEach(this::release);
  }

  /** This executor, as a task names it among its preferred locations. */
  String location() {
    // PluginContext.hostname() throws on a cluster, where an executor has no port for RPC.
    String host = SparkEnv.get().blockManager().blockManagerId().host();
    return "executor_" + host + "_" + executor.executorID();
  }

  JobWorker of(SparkJob job) {
    return byJob.computeIfAbsent(job.plan().id(), id -> new JobWorker(job));
  }

  void release(String job) {
    JobWorker worker = byJob.remove(job);
    if (worker != null) {
      worker.close();
    }
  }

  void failJob(String job, String reason, String lastReport) {
    tell(new Relay.News(job, List.of(lastReport), reason));
  }

  private void report(String job, JobWorker worker) {
    tell(new Relay.News(job, worker.takeReports(), null));
  }

  private void tell(Relay.News news) {
    try {
      if (executor.ask(news).equals(Relay.HAS_ENDED)) {
        release(news.job());
      }
    } catch (Exception failure) { // Spark stops an executor that has lost its driver for good.
      System.err.println("Cannot reach the driver: " + failure);
    }
  }
}
