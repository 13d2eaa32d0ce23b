import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import java.math.BigDecimal;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Produced;

/** Counts trades by user, with the very pipeline that the lab steps through, and marks a count above the limit. */
public final class FraudJob {
  static final Gson JSON = new Gson();

  /** A tick has no key, and Kafka Streams would skip it and not move its clock. So it is counted under a key of its
   * own, and a user's key starts with a sign that keeps it apart. */
  static final Serde<String> USER = Serdes.serdeFrom(
      (topic, key) -> key.getBytes(UTF_8),
      (topic, bytes) -> bytes == null ? Row.TICK : "=" + new String(bytes, UTF_8));

  static final Serde<Row> TRADE = Serdes.serdeFrom((topic, row) -> null, (topic, bytes) -> {
    try {
      Trade trade = JSON.fromJson(new String(bytes, UTF_8), Trade.class);
      Row row = new Row();
      row.time = trade.time;
      row.value = trade.value.movePointRight(6).longValueExact();
      return row;
    } catch (RuntimeException notATrade) {
      throw new IllegalArgumentException(
          "A record on stocks is not a trade, such as {\"time\": 21000, \"value\": 10}. Start the demo again.");
    }
  });

  static class Trade {
    Long time;
    BigDecimal value = BigDecimal.ONE;
  }

  static class Demo {
    String name;
    String kafka;
    Query query;
    int limit;
  }

  public static void main(String[] args) {
    Demo demo = JSON.fromJson(args[0], Demo.class);
    StreamsBuilder builder = new StreamsBuilder();
    var trades = builder.stream("stocks",
        Consumed.with(USER, TRADE).withTimestampExtractor((record, before) -> ((Row) record.value()).time));
    KafkaPipeline.count(trades, demo.query)
        .filter((at, tally) -> tally != null && !at.key().equals(Row.TICK))
        .map((at, tally) -> KeyValue.pair(at.key().substring(1), JSON.toJson(Map.of(
            "key", at.key().substring(1), "start", at.window().start(), "end", at.window().end(),
            "count", tally.count, "total", BigDecimal.valueOf(tally.total, 6), "alert", tally.count > demo.limit))))
        .to("user-stock-counts", Produced.with(Serdes.String(), Serdes.String()));

    // A commit empties the caches. One after every trade makes the results depend on the trades and not on timing.
    Properties config = new Properties();
    config.putAll(Map.of("commit.interval.ms", "0", "max.poll.records", "1", "linger.ms", "0"));
    config.putAll(Map.of("session.timeout.ms", "6000", "heartbeat.interval.ms", "1000")); // its group is soon removable
    Instance.run(demo.name, demo.kafka, builder, config);
  }
}
