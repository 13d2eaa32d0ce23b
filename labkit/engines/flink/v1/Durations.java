import org.apache.flink.streaming.api.windowing.time.Time;

/** Flink 1.x measures windows in its own Time. */
final class Durations {
  static Time millis(long ms) {
    return Time.milliseconds(ms);
  }
}
