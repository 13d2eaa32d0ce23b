import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.flink.connector.kafka.source.reader.deserializer.KafkaRecordDeserializationSchema;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.co.ProcessJoinFunction;
import org.apache.flink.streaming.api.windowing.assigners.SlidingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** The five pipelines in Flink's DataStream API. */
public final class FlinkJob {
  static final Duration SECOND = Duration.ofSeconds(1);

  public static void main(String[] args) throws Exception {
    Job job = Job.of(args);
    var flink = StreamExecutionEnvironment.getExecutionEnvironment(Configuration.fromMap(job.config));
    flink.setParallelism(job.parallelism);
    pipeline(job.pipeline, read(flink, job, "flow"), read(flink, job, "speed")).sinkTo(KafkaSink.<String>builder()
        .setBootstrapServers(job.kafka)
        .setRecordSerializer(KafkaRecordSerializationSchema.<String>builder()
            .setTopic(job.topic("output")).setValueSerializationSchema(new SimpleStringSchema()).build())
        .setDeliveryGuarantee(job.exactlyOnce ? DeliveryGuarantee.EXACTLY_ONCE : DeliveryGuarantee.AT_LEAST_ONCE)
        .setTransactionalIdPrefix(job.name)
        .setProperty("transaction.timeout.ms", "600000") // Flink asks for an hour, and a broker allows 15 min
        .build());
    flink.execute(job.name);
  }

  static DataStream<String> pipeline(String name, DataStream<Raw> flowText, DataStream<Raw> speedText) {
    if (name.equals("ingest")) {
      return flowText.map(raw -> Output.ingested(raw.key, "flow", raw.time))
          .union(speedText.map(raw -> Output.ingested(raw.key, "speed", raw.time)));
    }
    DataStream<Reading> flows = flowText.map(raw -> Reading.parse(raw.text, raw.time));
    DataStream<Reading> speeds = speedText.map(raw -> Reading.parse(raw.text, raw.time));
    if (name.equals("parse")) {
      return flows.map(flow -> Output.parsed(flow, "flow")).union(speeds.map(speed -> Output.parsed(speed, "speed")));
    }
    DataStream<Reading> lanes = flows.keyBy(Reading::id).intervalJoin(speeds.keyBy(Reading::id))
        .between(SECOND.negated(), SECOND)
        .process(new ProcessJoinFunction<Reading, Reading, Reading>() {
          @Override public void processElement(Reading flow, Reading speed, Context at, Collector<Reading> out) {
            out.collect(flow.with(speed));
          }
        });
    if (name.equals("join")) {
      return lanes.map(Output::joined);
    }
    DataStream<Reading> sums = lanes.keyBy(lane -> lane.site).window(TumblingEventTimeWindows.of(SECOND))
        .reduce(Reading::plus, (Integer site, TimeWindow window, Iterable<Reading> sum, Collector<Reading> out) ->
            out.collect(sum.iterator().next().in(window.getStart())), TypeInformation.of(Reading.class));
    if (name.equals("tumbling")) {
      return sums.map(sum -> Output.total(sum, 1000));
    }
    return sums.keyBy(sum -> sum.site).window(SlidingEventTimeWindows.of(SECOND.multipliedBy(3), SECOND))
        .apply((site, window, three, out) -> Output.change(three, 1000).forEach(out::collect), Types.STRING);
  }

  static DataStream<Raw> read(StreamExecutionEnvironment flink, Job job, String kind) {
    KafkaSource<Raw> source = KafkaSource.<Raw>builder()
        .setBootstrapServers(job.kafka).setTopics(job.topic(kind)).setStartingOffsets(OffsetsInitializer.earliest())
        .setDeserializer(new Records()).build();
    return flink.fromSource(source, WatermarkStrategy.forBoundedOutOfOrderness(Duration.ofMillis(Job.DELAY)), kind);
  }

  public static class Raw {
    public String key;
    public String text;
    public long time;
  }

  static class Records implements KafkaRecordDeserializationSchema<Raw> {
    @Override public void deserialize(ConsumerRecord<byte[], byte[]> record, Collector<Raw> out) {
      Raw raw = new Raw();
      raw.key = new String(record.key(), UTF_8);
      raw.text = new String(record.value(), UTF_8);
      raw.time = record.timestamp();
      out.collect(raw);
    }

    @Override public TypeInformation<Raw> getProducedType() {
      return TypeInformation.of(Raw.class);
    }
  }
}
