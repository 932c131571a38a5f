package joist.cases;

import org.apache.beam.sdk.testing.PAssert;
import org.apache.beam.sdk.testing.TestPipeline;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.Filter;
import org.apache.beam.sdk.values.PCollection;
import org.junit.Rule;
import org.junit.Test;

/** Passes only in a worker whose JVM was started with the flags that the pipeline asked for. */
public final class JvmFlags {
  @Rule public final TestPipeline pipeline = TestPipeline.create();

  @Test
  public void modulesAreOpenedAndAdded() {
    PCollection<String> open =
        pipeline
            .apply("Packages", Create.of("java.lang", "java.net", "java.text"))
            .apply("Open", Filter.by(JvmFlags::isOpen));
    PCollection<String> present =
        pipeline
            .apply("Modules", Create.of("jdk.incubator.vector"))
            .apply("Present", Filter.by(name -> ModuleLayer.boot().findModule(name).isPresent()));

    PAssert.that(open).containsInAnyOrder("java.net", "java.text");
    PAssert.that(present).containsInAnyOrder("jdk.incubator.vector");
    pipeline.run();
  }

  private static boolean isOpen(String packageName) {
    return Object.class.getModule().isOpen(packageName, JvmFlags.class.getModule());
  }
}
