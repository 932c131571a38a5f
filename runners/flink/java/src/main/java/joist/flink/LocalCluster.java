package joist.flink;

import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;

/**
 * LocalCluster KEY=VALUE...: a whole Flink cluster in this JVM, with that configuration. It prints
 * the port of its REST API, and runs until the job server kills it.
 */
public final class LocalCluster {
  private LocalCluster() {}

  public static void main(String[] arguments) throws Exception {
    Configuration configuration = new Configuration();
    for (String argument : arguments) {
      String[] setting = argument.split("=", 2);
      configuration.setString(setting[0], setting[1]);
    }
    MiniCluster cluster =
        new MiniCluster(
            new MiniClusterConfiguration.Builder()
                .setConfiguration(configuration)
                .setNumSlotsPerTaskManager(configuration.get(TaskManagerOptions.NUM_TASK_SLOTS))
                .setCommonBindAddress("127.0.0.1")
                .build());
    try {
      cluster.start();
    } catch (Exception failure) {
      System.err.println(failure);
      System.exit(1); // Flink's threads would keep the JVM alive.
    }
    System.out.println("port " + cluster.getRestAddress().get().getPort());
    Thread.currentThread().join();
  }
}
