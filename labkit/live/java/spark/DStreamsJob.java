import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.spark.SparkConf;
import org.apache.spark.streaming.Durations;
import org.apache.spark.streaming.api.java.JavaDStream;
import org.apache.spark.streaming.api.java.JavaPairDStream;
import org.apache.spark.streaming.api.java.JavaStreamingContext;
import org.apache.spark.streaming.kafka010.ConsumerStrategies;
import org.apache.spark.streaming.kafka010.KafkaUtils;
import org.apache.spark.streaming.kafka010.LocationStrategies;
import scala.Tuple2;

/** The five pipelines in Spark Streaming. It has no event time: a join sees one batch, and a window is of batches. */
public final class DStreamsJob {
  private static KafkaProducer<String, String> producer; // one in each executor

  public static void main(String[] args) throws Exception {
    Job job = Job.of(args);
    var spark = new JavaStreamingContext(new SparkConf().setAppName(job.name), Durations.milliseconds(job.batch));
    pipeline(job.pipeline, job.batch, read(spark, job, "flow"), read(spark, job, "speed"))
        .foreachRDD(batch -> batch.foreachPartition(lines -> {
          KafkaProducer<String, String> out = producer(job.kafka);
          lines.forEachRemaining(line -> out.send(new ProducerRecord<>(job.topic("output"), line)));
          out.flush();
        }));
    spark.start();
    spark.awaitTermination();
  }

  static JavaDStream<String> pipeline(String name, long batch,
      JavaDStream<ConsumerRecord<String, String>> flowText, JavaDStream<ConsumerRecord<String, String>> speedText) {
    if (name.equals("ingest")) {
      return flowText.map(raw -> Output.ingested(raw.key(), "flow", raw.timestamp()))
          .union(speedText.map(raw -> Output.ingested(raw.key(), "speed", raw.timestamp())));
    }
    JavaDStream<Reading> flows = flowText.map(raw -> Reading.parse(raw.value(), raw.timestamp()));
    JavaDStream<Reading> speeds = speedText.map(raw -> Reading.parse(raw.value(), raw.timestamp()));
    if (name.equals("parse")) {
      return flows.map(flow -> Output.parsed(flow, "flow")).union(speeds.map(speed -> Output.parsed(speed, "speed")));
    }
    JavaDStream<Reading> lanes = flows.mapToPair(flow -> new Tuple2<>(flow.id(), flow))
        .join(speeds.mapToPair(speed -> new Tuple2<>(speed.id(), speed))).map(Tuple2::_2)
        .filter(pair -> Math.abs(pair._1().time - pair._2().time) <= 1000).map(pair -> pair._1().with(pair._2()));
    if (name.equals("join")) {
      return lanes.map(Output::joined);
    }
    JavaPairDStream<Integer, Reading> sums = lanes.mapToPair(lane -> new Tuple2<>(lane.site, lane))
        .reduceByKey(Reading::plus)
        .transformToPair((sites, end) -> sites.mapValues(sum -> sum.in(end.milliseconds() - batch)));
    if (name.equals("tumbling")) {
      return sums.map(sum -> Output.total(sum._2(), batch));
    }
    return sums.groupByKeyAndWindow(Durations.milliseconds(3 * batch))
        .flatMap(three -> Output.change(three._2(), batch).iterator());
  }

  static JavaDStream<ConsumerRecord<String, String>> read(JavaStreamingContext spark, Job job, String kind) {
    Map<String, Object> config = Map.of("bootstrap.servers", job.kafka, "group.id", job.topic(kind),
        "auto.offset.reset", "earliest", "enable.auto.commit", false,
        "key.deserializer", StringDeserializer.class, "value.deserializer", StringDeserializer.class);
    return KafkaUtils.createDirectStream(spark, LocationStrategies.PreferConsistent(),
        ConsumerStrategies.<String, String>Subscribe(List.of(job.topic(kind)), config));
  }

  static synchronized KafkaProducer<String, String> producer(String kafka) {
    if (producer == null) {
      Map<String, Object> config = Map.of("bootstrap.servers", kafka);
      producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer());
    }
    return producer;
  }
}
