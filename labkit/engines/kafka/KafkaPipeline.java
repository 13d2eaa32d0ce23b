import static java.time.Duration.ofMillis;

import java.time.Duration;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.kstream.*;
import org.apache.kafka.streams.processor.StateStore;

/** Count and total by key and window, in the Kafka Streams DSL. A null tally is a tombstone. */
public final class KafkaPipeline {
  public static KStream<Windowed<String>, Tally> count(KStream<String, Row> rows, Query query) {
    Duration size = ofMillis(query.size);
    Duration grace = ofMillis(query.delay + query.lateness);
    Aggregator<String, Row, Tally> add = (key, row, tally) -> tally.plus(row);
    KGroupedStream<String, Row> byKey = rows.groupByKey();
    KTable<Windowed<String>, Tally> table = switch (query.kind) {
      case "tumbling", "hopping" -> byKey
          .windowedBy(TimeWindows.ofSizeAndGrace(size, grace).advanceBy(ofMillis(query.slide)))
          .aggregate(Tally::new, add, store(query));
      case "difference" -> byKey
          .windowedBy(SlidingWindows.ofTimeDifferenceAndGrace(size, grace))
          .aggregate(Tally::new, add, store(query));
      case "session" -> byKey
          .windowedBy(SessionWindows.ofInactivityGapAndGrace(size, grace))
          .aggregate(Tally::new, add, (key, a, b) -> a.plus(b), store(query));
      default -> throw new IllegalArgumentException(query.kind);
    };
    if (!query.updates) {
      table = table.suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded().withLoggingDisabled()));
    }
    return table.toStream();
  }

  private static <S extends StateStore> Materialized<String, Tally, S> store(Query query) {
    Materialized<String, Tally, S> store = Materialized.<String, Tally, S>as(Materialized.StoreType.IN_MEMORY)
        .withKeySerde(Serdes.String()).withValueSerde(KafkaSerdes.TALLY).withLoggingDisabled();
    return query.has("cache", "off") ? store.withCachingDisabled() : store;
  }
}
