import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import java.util.function.BiFunction;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.*;
import org.apache.kafka.streams.processor.api.ContextualFixedKeyProcessor;
import org.apache.kafka.streams.processor.api.FixedKeyRecord;

/** The five pipelines in the Kafka Streams DSL. A record's key is its site, lane and second. */
public final class StreamsJob {
  static final Duration SECOND = Duration.ofSeconds(1);
  static final Duration GRACE = Duration.ofMillis(Job.DELAY);
  static final Serde<String> TEXT = Serdes.String();
  static final Serde<Reading> READING = Serdes.serdeFrom(StreamsJob::write, StreamsJob::read);

  public static void main(String[] args) throws Exception {
    Job job = Job.of(args);
    StreamsBuilder builder = new StreamsBuilder();
    Consumed<String, String> text = Consumed.with(TEXT, TEXT);
    pipeline(job.pipeline, builder.stream(job.topic("flow"), text), builder.stream(job.topic("speed"), text))
        .to(job.topic("output"), Produced.with(TEXT, TEXT));
    Properties config = new Properties();
    config.putAll(job.config);
    config.put("processing.guarantee", job.exactlyOnce ? "exactly_once_v2" : "at_least_once");
    Instance.run(job.name, job.kafka, builder, config);
  }

  @SuppressWarnings("unchecked")
  static KStream<String, String> pipeline(
      String name, KStream<String, String> flowText, KStream<String, String> speedText) {
    if (name.equals("ingest")) {
      return timed(flowText, (text, time) -> time).mapValues((key, time) -> Output.ingested(key, "flow", time)).merge(
          timed(speedText, (text, time) -> time).mapValues((key, time) -> Output.ingested(key, "speed", time)));
    }
    KStream<String, Reading> flows = timed(flowText, Reading::parse);
    KStream<String, Reading> speeds = timed(speedText, Reading::parse);
    if (name.equals("parse")) {
      return flows.mapValues(flow -> Output.parsed(flow, "flow"))
          .merge(speeds.mapValues(speed -> Output.parsed(speed, "speed")));
    }
    KStream<String, Reading> lanes = flows.join(speeds, (Reading flow, Reading speed) -> flow.with(speed),
        JoinWindows.ofTimeDifferenceAndGrace(SECOND, GRACE), StreamJoined.with(TEXT, READING, READING));
    if (name.equals("join")) {
      return lanes.mapValues(Output::joined);
    }
    KStream<Windowed<String>, Reading> sums = bySite(lanes).windowedBy(TimeWindows.ofSizeAndGrace(SECOND, GRACE))
        .reduce(Reading::plus)
        .suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded()))
        .toStream().mapValues((window, sum) -> sum.in(window.window().start()));
    if (name.equals("tumbling")) {
      return sums.selectKey((window, sum) -> window.key()).mapValues(sum -> Output.total(sum, 1000));
    }
    return bySite(sums).windowedBy(TimeWindows.ofSizeWithNoGrace(SECOND.multipliedBy(3)).advanceBy(SECOND))
        .aggregate(ArrayList::new, (String site, Reading sum, List<Reading> three) -> {
          three.add(sum);
          return three;
        }, Materialized.with(TEXT, (Serde<List<Reading>>) Serdes.ListSerde(ArrayList.class, READING)))
        .suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded()))
        .toStream((window, three) -> window.key()).flatMapValues(three -> Output.change(three, 1000));
  }

  /** Each site stays in its partition. Were several tasks to write to one, the slowest one's records would be late. */
  static KGroupedStream<String, Reading> bySite(KStream<?, Reading> readings) {
    return readings.selectKey((key, reading) -> "" + reading.site)
        .repartition(Repartitioned.with(TEXT, READING)
            .withStreamPartitioner((topic, key, reading, count) -> Optional.of(Set.of(reading.site % count))))
        .groupByKey();
  }

  static <T> KStream<String, T> timed(KStream<String, String> records, BiFunction<String, Long, T> make) {
    return records.processValues(() -> new ContextualFixedKeyProcessor<String, String, T>() {
      @Override public void process(FixedKeyRecord<String, String> record) {
        context().forward(record.withValue(make.apply(record.value(), record.timestamp())));
      }
    });
  }

  static byte[] write(String topic, Reading it) {
    return it == null ? null : ByteBuffer.allocate(68).putInt(it.site).putInt(it.lane).putLong(it.second)
        .putDouble(it.latitude).putDouble(it.longitude).putLong(it.flow).putLong(it.speed).putInt(it.lanes)
        .putLong(it.time).putLong(it.start).array();
  }

  static Reading read(String topic, byte[] data) {
    if (data == null) {
      return null;
    }
    ByteBuffer bytes = ByteBuffer.wrap(data);
    Reading it = new Reading();
    it.site = bytes.getInt();
    it.lane = bytes.getInt();
    it.second = bytes.getLong();
    it.latitude = bytes.getDouble();
    it.longitude = bytes.getDouble();
    it.flow = bytes.getLong();
    it.speed = bytes.getLong();
    it.lanes = bytes.getInt();
    it.time = bytes.getLong();
    it.start = bytes.getLong();
    return it;
  }
}
