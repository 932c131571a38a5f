package joist.crosslanguage;

import java.util.Arrays;
import org.apache.beam.model.expansion.v1.ExpansionApi.DiscoverSchemaTransformRequest;
import org.apache.beam.model.pipeline.v1.Endpoints.ApiServiceDescriptor;
import org.apache.beam.model.pipeline.v1.ExternalTransforms.SchemaTransformPayload;
import org.apache.beam.model.pipeline.v1.SchemaApi;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.coders.RowCoder;
import org.apache.beam.sdk.io.TextIO;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.schemas.SchemaTranslation;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.util.CoderUtils;
import org.apache.beam.sdk.util.construction.DefaultExpansionServiceClientFactory;
import org.apache.beam.sdk.util.construction.External;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.Row;
import org.apache.beam.sdk.values.TypeDescriptors;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.ByteString;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.ManagedChannelBuilder;

/** Counts words with a C++ transform. Arguments: SERVICE INPUT OUTPUT, then Beam's options. */
public final class CppWordCount {
  private static final String SCHEMA_TRANSFORM = "beam:expansion:payload:schematransform:v1";
  private static final String COUNT_WORDS = "joist:example:count_words:v1";
  private static final Schema LINE =
      Schema.builder().addInt32Field("length").addStringField("text").build();

  private CppWordCount() {}

  /** Runs the pipeline, and throws unless it succeeds. */
  public static void main(String[] args) throws Exception {
    String service = args[0];
    String[] flags = Arrays.copyOfRange(args, 3, args.length);
    Pipeline pipeline = Pipeline.create(PipelineOptionsFactory.fromArgs(flags).create());

    PCollection<Row> lines =
        pipeline
            .apply(TextIO.read().from(args[1]))
            .apply(
                MapElements.into(TypeDescriptors.rows())
                    .via(text -> Row.withSchema(LINE).addValues(text.length(), text).build()))
            .setRowSchema(LINE);
    PCollection<Row> counts =
        lines.apply(
            External.<PCollection<Row>, Row>of(SCHEMA_TRANSFORM, payload(service), service));
    counts
        .apply(
            MapElements.into(TypeDescriptors.strings())
                .via(row -> row.getString("word") + ": " + row.getInt64("occurrences")))
        .apply(TextIO.write().to(args[2]));

    PipelineResult.State state = pipeline.run().waitUntilFinish();
    System.exit(state == PipelineResult.State.DONE ? 0 : 1);
  }

  private static byte[] payload(String service) throws Exception {
    SchemaApi.Schema published = discover(service);
    Schema schema = SchemaTranslation.schemaFromProto(published);
    Row configuration = Row.withSchema(schema).withFieldValue("letters", "A-Za-z'").build();
    return SchemaTransformPayload.newBuilder()
        .setIdentifier(COUNT_WORDS)
        .setConfigurationSchema(published)
        .setConfigurationRow(
            ByteString.copyFrom(CoderUtils.encodeToByteArray(RowCoder.of(schema), configuration)))
        .build()
        .toByteArray();
  }

  private static SchemaApi.Schema discover(String service) throws Exception {
    DefaultExpansionServiceClientFactory clients =
        DefaultExpansionServiceClientFactory.create(
            endpoint -> ManagedChannelBuilder.forTarget(endpoint.getUrl()).usePlaintext().build());
    try {
      return clients
          .getExpansionServiceClient(ApiServiceDescriptor.newBuilder().setUrl(service).build())
          .discover(DiscoverSchemaTransformRequest.getDefaultInstance())
          .getSchemaTransformConfigsOrThrow(COUNT_WORDS)
          .getConfigSchema();
    } finally {
      clients.close();
    }
  }
}
