package joist.cluster;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/**
 * What an engine needs to know of a job.
 *
 * @param stages each comes after all that feed it, and its index is its id
 * @param files the names of all that a worker needs
 */
public record JobPlan(
    String id, String name, Mode mode, int keyGroups, List<Stage> stages, List<String> files)
    implements Serializable {
  /** The name of the job's file that {@link #read} reads. */
  public static final String FILE = "graph";

  /** In the order of the values of the same enum in C++. */
  public enum Mode {
    BATCH,
    MICRO_BATCH,
    STREAMING
  }

  /** Reads what runners/cluster/src/job_files.cc has written. */
  public static JobPlan read(InputStream source) throws IOException {
    DataInputStream in = new DataInputStream(source);
    String id = readText(in);
    String name = readText(in);
    Mode mode = Mode.values()[in.readInt()];
    int keyGroups = in.readInt();
    List<Stage> stages = new ArrayList<>();
    for (int left = in.readInt(); left > 0; --left) {
      stages.add(readStage(stages.size(), in));
    }
    List<String> files = new ArrayList<>();
    for (int left = in.readInt(); left > 0; --left) {
      files.add(readText(in));
    }
    return new JobPlan(id, name, mode, keyGroups, stages, files);
  }

  /** The first key group of a partition, and so the end of those of the partition before it. */
  public int firstKeyGroup(int partition, int partitions) {
    return (partition * keyGroups + partitions - 1) / partitions;
  }

  private static Stage readStage(int id, DataInputStream in) throws IOException {
    String name = readText(in);
    String storedName = readText(in);
    boolean isTestStream = in.readBoolean();
    boolean needsStableInput = in.readBoolean();
    List<Integer> mainFeeders = readIds(in);
    return new Stage(
        id, name, storedName, isTestStream, needsStableInput, mainFeeders, readIds(in));
  }

  private static List<Integer> readIds(DataInputStream in) throws IOException {
    List<Integer> ids = new ArrayList<>();
    for (int left = in.readInt(); left > 0; --left) {
      ids.add(in.readInt());
    }
    return ids;
  }

  private static String readText(DataInputStream in) throws IOException {
    return new String(in.readNBytes(in.readInt()), StandardCharsets.UTF_8);
  }
}
