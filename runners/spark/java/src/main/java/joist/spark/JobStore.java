package joist.spark;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** What lets another driver go on with a job. Only the job's own thread may change it. */
final class JobStore {
  private final Path checkpointFile;
  private final Path outcomeFile;
  private final Optional<Path> stateDirectory;
  private volatile Checkpoint latest;

  JobStore(Submission submission) {
    checkpointFile = submission.directory().resolve("checkpoint");
    outcomeFile = submission.directory().resolve("outcome");
    stateDirectory = submission.stateDirectory();
  }

  /** Reads what an earlier driver has left, and returns the outcome if the job has ended. */
  Optional<Message> load() throws IOException {
    if (Files.exists(checkpointFile)) {
      latest = Checkpoint.read(checkpointFile);
    }
    if (Files.exists(outcomeFile)) {
      return Optional.of(Message.parse(Files.readString(outcomeFile)));
    }
    if (stateDirectory.isPresent()) {
      Files.createDirectories(stateDirectory.get());
    }
    return Optional.empty();
  }

  Optional<Checkpoint> latest() {
    return Optional.ofNullable(latest);
  }

  /** Also removes the state of earlier checkpoints, and of attempts that did not count. */
  void commit(Checkpoint checkpoint) throws IOException {
    checkpoint.write(checkpointFile);
    latest = checkpoint;
    if (stateDirectory.isPresent()) {
      Set<Path> needed = checkpoint.stateFiles();
      try (Stream<Path> files = Files.list(stateDirectory.get())) {
        files.filter(file -> !needed.contains(file)).forEach(Directories::removeQuietly);
      }
    }
  }

  /** If the outcome cannot be stored the state stays, and a later server runs the job on. */
  void end(Message outcome) {
    byte[] bytes = outcome.toString().getBytes(StandardCharsets.UTF_8);
    try {
      Directories.replaceDurably(outcomeFile, out -> out.write(bytes));
      stateDirectory.ifPresent(Directories::removeQuietly);
    } catch (IOException failure) {
      System.err.println("Cannot store the outcome of a job: " + failure);
    }
  }
}
