package joist.pipelines;

import java.util.Arrays;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.io.TextIO;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.options.Validation;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.Filter;
import org.apache.beam.sdk.transforms.FlatMapElements;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.values.TypeDescriptors;

/** Counts the words of text files, on whichever runner its flags name. */
public final class WordCount {
  /** The flags of this program. */
  public interface Options extends PipelineOptions {
    @Validation.Required
    String getInput();

    void setInput(String glob);

    @Validation.Required
    String getOutput();

    void setOutput(String prefix);
  }

  private WordCount() {}

  public static void main(String[] args) {
    Options options = PipelineOptionsFactory.fromArgs(args).withValidation().as(Options.class);
    Pipeline pipeline = Pipeline.create(options);
    pipeline
        .apply("Read", TextIO.read().from(options.getInput()))
        .apply(
            "Split",
            FlatMapElements.into(TypeDescriptors.strings())
                .via(line -> Arrays.asList(line.split("[^A-Za-z']+"))))
        .apply("DropEmpty", Filter.by(word -> !word.isEmpty()))
        .apply("Count", Count.perElement())
        .apply(
            "Format",
            MapElements.into(TypeDescriptors.strings())
                .via(count -> count.getKey() + ": " + count.getValue()))
        .apply("Write", TextIO.write().to(options.getOutput()));
    System.exit(pipeline.run().waitUntilFinish() == PipelineResult.State.DONE ? 0 : 1);
  }
}
