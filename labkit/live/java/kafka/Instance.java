import java.util.Properties;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;

/** Starts one instance of a Kafka Streams application. The process ends when its stream thread does. */
final class Instance {
  static void run(String name, String kafka, StreamsBuilder builder, Properties config) {
    config.put("application.id", name);
    config.put("bootstrap.servers", kafka);
    config.put("state.dir", "state");
    KafkaStreams streams = new KafkaStreams(builder.build(), config);
    streams.setStateListener((now, before) -> System.out.println("The instance is " + now));
    streams.start();
  }
}
