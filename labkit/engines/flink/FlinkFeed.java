import java.time.Duration;
import java.util.List;
import org.apache.flink.api.common.eventtime.*;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** A trace as a Flink stream whose watermark moves after each step, not on a timer. PyFlink uses it too. */
public final class FlinkFeed {
  private static volatile List<Row> trace;

  public static DataStream<Row> rows(StreamExecutionEnvironment env, List<Row> rows, long delay, boolean atMax) {
    trace = rows;
    env.setParallelism(1);
    env.getConfig().setAutoWatermarkInterval(0);
    WatermarkStrategy<Row> watermarks = WatermarkStrategy
        .<Row>forGenerator(context -> new AfterEachStep(atMax ? new AtMax(delay) : stock(delay)))
        .withTimestampAssigner((row, previous) -> row.time);
    return env.fromSequence(0, rows.size() - 1)
        .map(FlinkFeed::deliver)
        .assignTimestampsAndWatermarks(watermarks)
        .filter(row -> !row.tick());
  }

  private static Row deliver(long index) {
    Row row = trace.get((int) index);
    Log.at(row.step);
    return row;
  }

  private static WatermarkGenerator<Row> stock(long delay) {
    return new BoundedOutOfOrdernessWatermarks<>(Duration.ofMillis(delay));
  }

  /** The generator that most people write by hand: 1 ms ahead of the stock one. */
  static class AtMax implements WatermarkGenerator<Row> {
    private final long delay;
    private long top = Long.MIN_VALUE;

    AtMax(long delay) { this.delay = delay; }
    @Override public void onEvent(Row row, long time, WatermarkOutput out) { top = Math.max(top, time); }
    @Override public void onPeriodicEmit(WatermarkOutput out) { out.emitWatermark(new Watermark(top - delay)); }
  }

  /** Asks a periodic generator for its watermark at each step's last row, and logs the answer. */
  static class AfterEachStep implements WatermarkGenerator<Row>, WatermarkOutput {
    private final WatermarkGenerator<Row> generator;
    private WatermarkOutput downstream;

    AfterEachStep(WatermarkGenerator<Row> generator) { this.generator = generator; }

    @Override public void onEvent(Row row, long time, WatermarkOutput out) {
      downstream = out;
      generator.onEvent(row, time, this);
      if (row.endsStep()) {
        generator.onPeriodicEmit(this);
      }
    }

    @Override public void emitWatermark(Watermark watermark) {
      Log.clock(watermark.getTimestamp());
      downstream.emitWatermark(watermark);
    }

    @Override public void onPeriodicEmit(WatermarkOutput out) {}
    @Override public void markIdle() { downstream.markIdle(); }
    @Override public void markActive() { downstream.markActive(); }
  }
}
