import java.time.Duration;

/** Flink 2.x measures windows in Java's Duration. */
final class Durations {
  static Duration millis(long ms) {
    return Duration.ofMillis(ms);
  }
}
