package joist.suite;

import com.fasterxml.jackson.databind.MappingIterator;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.PrintStream;
import java.util.List;
import org.apache.beam.sdk.metrics.MetricsEnvironment;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.testing.TestPipeline;
import org.junit.runner.Description;
import org.junit.runner.JUnitCore;
import org.junit.runner.Request;
import org.junit.runner.Result;
import org.junit.runner.manipulation.Filter;
import org.junit.runner.notification.Failure;

/**
 * Runs JUnit cases on demand, so that they all share one JVM. Reads an {@link Order} from standard
 * input, and answers with a {@link Report} on one line of standard output, both as JSON.
 */
public final class RunCases {
  /** The case to run, and the options of its TestPipelines. */
  public record Order(String className, String method, List<String> flags) {}

  /** A case with parameters runs several times. A failure is a stack trace. */
  public record Report(int ran, int skipped, List<String> failures) {}

  private static final ObjectMapper JSON = new ObjectMapper();

  private RunCases() {}

  public static void main(String[] args) throws IOException, ClassNotFoundException {
    PrintStream reports = System.out;
    System.setOut(System.err);
    // With this, TestPipeline checks in the job's metrics that each PAssert has run.
    MetricsEnvironment.setMetricsSupported(true);
    PipelineOptionsFactory.register(JoistOptions.class);

    MappingIterator<Order> orders = JSON.readerFor(Order.class).readValues(System.in);
    while (orders.hasNextValue()) {
      reports.println(JSON.writeValueAsString(run(orders.nextValue())));
      reports.flush();
    }
    System.exit(0); // Some cases leave threads behind.
  }

  private static Report run(Order order) throws IOException, ClassNotFoundException {
    System.setProperty(
        TestPipeline.PROPERTY_BEAM_TEST_PIPELINE_OPTIONS, JSON.writeValueAsString(order.flags()));
    Request wholeClass = Request.aClass(Class.forName(order.className()));
    Result result = new JUnitCore().run(wholeClass.filterWith(only(order.method())));
    return new Report(
        result.getRunCount(),
        result.getIgnoreCount() + result.getAssumptionFailureCount(),
        result.getFailures().stream().map(Failure::getTrace).toList());
  }

  private static Filter only(String method) {
    return new Filter() {
      @Override
      public boolean shouldRun(Description description) {
        String name = description.getMethodName();
        return name == null || name.equals(method) || name.startsWith(method + "[");
      }

      @Override
      public String describe() {
        return method;
      }
    };
  }
}
