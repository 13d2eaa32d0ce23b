import static org.apache.spark.sql.functions.*;

import java.util.Arrays;
import java.util.stream.Stream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.Trigger;
import org.apache.spark.sql.types.StructType;

/** The five pipelines in Spark Structured Streaming. Their columns are the fields of `Output`. */
public final class StructuredJob {
  static final StructType READING = StructType.fromDDL(
      "site int, lane int, second long, latitude double, longitude double, flow long, speed long");

  public static void main(String[] args) throws Exception {
    Job job = Job.of(args);
    SparkSession spark = SparkSession.builder().appName(job.name).getOrCreate();
    pipeline(job.pipeline, read(spark, job, "flow"), read(spark, job, "speed"))
        .selectExpr("to_json(struct(*)) as value")
        .writeStream().format("kafka").option("kafka.bootstrap.servers", job.kafka).option("topic", job.topic("output"))
        .trigger(Trigger.ProcessingTime(job.batch)).queryName(job.name).start().awaitTermination();
  }

  static Dataset<Row> pipeline(String name, Dataset<Row> flowText, Dataset<Row> speedText) {
    if (name.equals("ingest")) {
      return each(flowText.union(speedText), "concat(key, '/', kind)");
    }
    Dataset<Row> flows = parse(flowText);
    Dataset<Row> speeds = parse(speedText);
    if (name.equals("parse")) {
      return each(flows.union(speeds).where("site is not null"), "concat_ws('/', site, lane, second, kind)",
          "double(coalesce(flow, 0)) as flow", "double(coalesce(speed, 0)) as speed");
    }
    // A watermark belongs to a column, and may be defined only once. So the later time takes over the column's mark.
    Column later = expr("greatest(f.time, s.time)").as("time", flows.schema().apply("time").metadata());
    Dataset<Row> lanes = flows.as("f").join(speeds.as("s"), expr("f.site = s.site and f.lane = s.lane and "
            + "f.second = s.second and s.time between f.time - interval 1 second and f.time + interval 1 second"))
        .select(col("f.site"), col("f.lane"), col("f.second"), col("f.flow"), col("s.speed"), later);
    if (name.equals("join")) {
      return each(lanes, "concat_ws('/', site, lane, second)", "double(flow) as flow", "double(speed) as speed");
    }
    Dataset<Row> sums = lanes.groupBy(window(col("time"), "1 second"), col("site")).agg(
        expr("max(unix_millis(time)) as input"), expr("count(*) as count"),
        expr("double(sum(flow)) as flow"), expr("avg(speed) as speed"));
    if (name.equals("tumbling")) {
      return windowed(sums, "input", "count", "flow", "speed");
    }
    Dataset<Row> threes = sums.groupBy(window(col("window"), "3 seconds", "1 second"), col("site"))
        .agg(expr("sort_array(collect_list(struct(input, flow, speed))) as at"), expr("sum(count) as count"))
        .where("size(at) = 3");
    return windowed(threes, "at[2].input as input", "count",
        relative("flow", 1, "flow"), relative("speed", 1, "speed"),
        relative("flow", 0, "flow2"), relative("speed", 0, "speed2"));
  }

  static Dataset<Row> read(SparkSession spark, Job job, String kind) {
    return spark.readStream().format("kafka").option("kafka.bootstrap.servers", job.kafka)
        .option("subscribe", job.topic(kind)).option("startingOffsets", "earliest").load()
        .selectExpr("string(key) as key", "string(value) as text", "timestamp as time", "'" + kind + "' as kind");
  }

  /** Text that is not JSON gives nulls, and no error. */
  static Dataset<Row> parse(Dataset<Row> records) {
    return records.select(from_json(col("text"), READING).as("it"), col("time"), col("kind"))
        .select("it.*", "time", "kind").withWatermark("time", Job.DELAY + " milliseconds");
  }

  static Dataset<Row> each(Dataset<Row> rows, String key, String... figures) {
    return rows.selectExpr(with(figures, key + " as key", "unix_millis(time) as start", "unix_millis(time) + 1 as end",
        "unix_millis(time) as input", "1 as count"));
  }

  static Dataset<Row> windowed(Dataset<Row> rows, String... figures) {
    return rows.selectExpr(with(figures,
        "string(site) as key", "unix_millis(window.start) as start", "unix_millis(window.end) as end"));
  }

  static String relative(String figure, int before, String name) {
    return String.format("(at[2].%1$s - at[%2$s].%1$s) / at[%2$s].%1$s as %3$s", figure, before, name);
  }

  static String[] with(String[] last, String... first) {
    return Stream.of(first, last).flatMap(Arrays::stream).toArray(String[]::new);
  }
}
