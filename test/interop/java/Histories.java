import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import java.util.function.Function;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.apache.avro.compiler.specific.SpecificCompiler;
import org.apache.avro.data.TimeConversions;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.specific.SpecificData;
import org.apache.avro.specific.SpecificDatumReader;
import org.apache.avro.specific.SpecificRecord;
import org.apache.avro.util.ClassSecurityValidator;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.KStream;

/**
 * A Kafka Streams topology that prints the events of an entity stream, once from generic records
 * and once from classes that Avro's compiler makes of the subjects' latest versions. Arguments:
 * brokers, registry, topic, number of events, scratch folder, subjects.
 */
final class Histories {
  public static void main(String[] args) throws Exception {
    String registry = args[1];
    Path scratch = Path.of(args[4]);
    SpecificData classes = generate(registry, Arrays.copyOfRange(args, 5, args.length), scratch);
    Framed<GenericRecord> generic = new Framed<>(registry, GenericDatumReader::new);
    Framed<SpecificRecord> specific =
        new Framed<>(
            registry,
            writer ->
                new SpecificDatumReader<>(
                    writer, classes.getSchema(classes.getClass(writer)), classes));

    StreamsBuilder builder = new StreamsBuilder();
    KStream<Long, byte[]> events =
        builder.stream(args[2], Consumed.with(Serdes.ByteArray(), Serdes.ByteArray()))
            .selectKey((key, value) -> (Long) generic.deserialize(args[2], key).get("id"));
    CountDownLatch unread = new CountDownLatch(2 * Integer.parseInt(args[3]));
    print(events.mapValues(v -> generic.deserialize(args[2], v)), Histories::fromGeneric, unread);
    print(events.mapValues(v -> specific.deserialize(args[2], v)), Histories::fromSpecific, unread);

    Properties config = new Properties();
    config.put("application.id", args[2] + ".histories");
    config.put("bootstrap.servers", args[0]);
    config.put("isolation.level", "read_committed");
    config.put("state.dir", scratch.resolve("state").toString());
    KafkaStreams streams = new KafkaStreams(builder.build(), config);
    streams.setUncaughtExceptionHandler(
        failure -> {
          failure.printStackTrace();
          Runtime.getRuntime().halt(1);
          return null;
        });
    streams.start();
    unread.await();
    streams.close(Duration.ofSeconds(30));
  }

  private static <T> void print(
      KStream<Long, T> events, Function<T, String> describe, CountDownLatch unread) {
    events.foreach(
        (entity, event) -> {
          String reader = event instanceof SpecificRecord ? "specific" : "generic";
          Framed.print(Map.of("reader", reader, "entity", entity, "event", describe.apply(event)));
          unread.countDown();
        });
  }

  private static String fromGeneric(GenericRecord envelope) {
    Object table = ((GenericRecord) envelope.get("source")).get("table");
    return table + " " + envelope.get("op") + " " + ((GenericRecord) envelope.get("after")).get("n");
  }

  /** Uses the classes' getters, by name because the classes exist only at run time. */
  private static String fromSpecific(SpecificRecord envelope) {
    Object table = get(get(envelope, "getSource"), "getTable");
    return table + " " + get(envelope, "getOp") + " " + get(get(envelope, "getAfter"), "getN");
  }

  private static Object get(Object record, String getter) {
    try {
      return record.getClass().getMethod(getter).invoke(record);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  private static SpecificData generate(String registry, String[] subjects, Path folder)
      throws IOException {
    for (String subject : subjects) {
      String url = registry + "/subjects/" + subject + "/versions/latest/schema";
      new SpecificCompiler(Framed.fetch(url)).compileToDestination(null, folder.toFile());
    }
    List<String> arguments = new ArrayList<>(List.of("-proc:none"));
    try (Stream<Path> files = Files.walk(folder)) {
      files.map(Path::toString).filter(name -> name.endsWith(".java")).forEach(arguments::add);
    }
    if (ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments.toArray(String[]::new))
        != 0) {
      throw new IOException("the generated classes do not compile");
    }
    ClassLoader generated = new URLClassLoader(new URL[] {folder.toUri().toURL()});
    ClassSecurityValidator.setGlobal(
        ClassSecurityValidator.composite(
            ClassSecurityValidator.DEFAULT, type -> type.getClassLoader() == generated));
    SpecificData model = new SpecificData(generated);
    model.addLogicalTypeConversion(new TimeConversions.LocalTimestampMicrosConversion());
    return model;
  }
}
