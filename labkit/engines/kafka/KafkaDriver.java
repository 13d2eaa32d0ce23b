import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.TopologyTestDriver;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.Record;

/** Steps a Kafka Streams topology. A filtered record moves no clock, so ticks go through it under their own key. */
public final class KafkaDriver {
  private static long streamTime;

  public static void main(String[] args) {
    Worker.serve(() -> Map.of("count", KafkaDriver::run));
  }

  static void run(Query query, List<Row> rows) {
    StreamsBuilder builder = new StreamsBuilder();
    KStream<String, Row> feed = builder.stream("rows", Consumed.with(Serdes.String(), KafkaSerdes.ROW));
    feed.process(Tap::new);
    KafkaPipeline.count(feed, query)
        .foreach((at, tally) -> Log.result(Result.of(at.window().start(), at.window().end(), at.key(), tally)));

    Properties config = new Properties();
    config.put("application.id", "labkit");
    try (TopologyTestDriver driver = new TopologyTestDriver(builder.build(), config)) {
      var topic = driver.createInputTopic("rows", new StringSerializer(), KafkaSerdes.ROW.serializer());
      for (Row row : rows) {
        Log.at(row.step);
        topic.pipeInput(row.key, row, row.time);
        if (row.endsStep()) {
          Log.clock(streamTime);
        }
      }
    }
  }

  static class Tap extends ContextualProcessor<String, Row, Void, Void> {
    @Override public void process(Record<String, Row> record) {
      streamTime = context().currentStreamTimeMs();
    }
  }
}
