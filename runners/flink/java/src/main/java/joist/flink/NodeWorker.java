package joist.flink;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import joist.cluster.JobPlan;
import joist.cluster.WorkerProcess;
import org.apache.flink.api.common.functions.RuntimeContext;

/**
 * The job's native worker in this TaskManager. Flink gives each job a class loader of its own, and
 * keeps it from one task to the next, so the worker lives as long as that.
 */
final class NodeWorker {
  private static final String LINKS = "links/";
  private static final int COPY_BYTES = 256 << 10;

  private static WorkerProcess worker; // Guarded by the class.

  private NodeWorker() {}

  static synchronized WorkerProcess get(JobPlan plan, Path scratch, RuntimeContext context)
      throws IOException, InterruptedException {
    if (worker == null || !worker.isAlive()) {
      context.registerUserCodeClassLoaderReleaseHookIfAbsent("joist-worker", NodeWorker::stop);
      worker = WorkerProcess.start(plan, NodeWorker::place, scratch);
    }
    return worker;
  }

  private static synchronized void stop() {
    try {
      if (worker != null) {
        worker.close();
      }
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  // A cluster that the job server has started sees its files, so the jar only says where they are.
  private static void place(String name, Path target) throws IOException {
    if (!FlinkJob.hasJobFile(LINKS + name)) {
      extract(name, target);
      return;
    }
    try (InputStream link = FlinkJob.openJobFile(LINKS + name)) {
      String path = new String(link.readAllBytes(), StandardCharsets.UTF_8);
      Files.createSymbolicLink(target, Path.of(path));
    }
  }

  private static void extract(String name, Path target) throws IOException {
    try (InputStream in = FlinkJob.openJobFile(name);
        OutputStream out = Files.newOutputStream(target)) {
      byte[] buffer = new byte[COPY_BYTES];
      for (int count = in.read(buffer); count >= 0; count = in.read(buffer)) {
        out.write(buffer, 0, count);
      }
    }
  }
}
