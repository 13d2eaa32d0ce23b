import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.TestInputTopic;
import org.apache.kafka.streams.TopologyTestDriver;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.Record;

/** Steps a Kafka Streams topology. A filtered record moves no clock, so ticks go through it under their own key. */
public final class KafkaDriver implements Driver {
  /** A partition is a task, with its own state and stream time. A consumer hands a batch over partition by partition. */
  @Override
  public void run(Query query, List<Row> rows) {
    Map<Integer, Task> tasks = new HashMap<>();
    List<Row> step = new ArrayList<>();
    try {
      for (Row row : rows) {
        step.add(row);
        if (row.endsStep()) {
          Log.at(row.step);
          step.sort(Comparator.comparingInt(each -> each.partition));
          step.forEach(each -> tasks.computeIfAbsent(each.partition, number -> new Task(query, number)).send(each));
          Log.clock(tasks.get(row.partition).streamTime);
          if (query.partitions > 1) {
            step.stream().map(each -> each.partition).distinct()
                .forEach(partition -> Log.partitionClock(partition, tasks.get(partition).streamTime));
          }
          step.clear();
        }
      }
    } finally {
      tasks.values().forEach(task -> task.driver.close());
    }
  }

  static class Task {
    final TopologyTestDriver driver;
    final TestInputTopic<String, Row> topic;
    long streamTime;

    Task(Query query, int partition) {
      StreamsBuilder builder = new StreamsBuilder();
      KStream<String, Row> feed = builder.stream("rows", Consumed.with(Serdes.String(), KafkaSerdes.ROW));
      feed.process(Tap::new);
      KafkaPipeline.count(feed, query)
          .foreach((at, tally) -> Log.result(Result.of(at.window().start(), at.window().end(), at.key(), tally)));
      Properties config = new Properties();
      config.put("application.id", "partition-" + partition);
      driver = new TopologyTestDriver(builder.build(), config);
      topic = driver.createInputTopic("rows", new StringSerializer(), KafkaSerdes.ROW.serializer());
    }

    void send(Row row) {
      topic.pipeInput(row.key, row, row.time);
    }

    class Tap extends ContextualProcessor<String, Row, Void, Void> {
      @Override public void process(Record<String, Row> record) {
        streamTime = context().currentStreamTimeMs();
      }
    }
  }
}
