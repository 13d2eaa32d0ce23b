import static org.joda.time.Duration.millis;

import java.util.stream.IntStream;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.GroupByKey;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.windowing.*;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;

/** Count and total by key and window, in Beam. */
public final class BeamPipeline {
  public static PCollection<Result> count(PCollection<KV<String, Row>> rows, Query query) {
    WindowFn<Object, IntervalWindow> windows = switch (query.kind) {
      case "tumbling" -> FixedWindows.of(millis(query.size)).withOffset(millis(query.offset));
      case "hopping" -> SlidingWindows.of(millis(query.size)).every(millis(query.slide)).withOffset(millis(query.offset));
      case "session" -> Sessions.withGapDuration(millis(query.size));
      default -> throw new IllegalArgumentException(query.kind);
    };
    var trigger = AfterWatermark.pastEndOfWindow().withLateFirings(AfterPane.elementCountAtLeast(1));
    Window<KV<String, Row>> window = Window.<KV<String, Row>>into(windows)
        .triggering(query.updates ? trigger.withEarlyFirings(AfterPane.elementCountAtLeast(1)) : trigger)
        .withAllowedLateness(millis(query.lateness));
    return rows
        .apply(query.has("panes", "discarding") ? window.discardingFiredPanes() : window.accumulatingFiredPanes())
        .apply(GroupByKey.create())
        .apply(ParDo.of(new Sum()));
  }

  static class Sum extends DoFn<KV<String, Iterable<Row>>, Result> {
    @ProcessElement
    public void process(@Element KV<String, Iterable<Row>> pane, IntervalWindow window, OutputReceiver<Result> out) {
      IntStream.Builder numbers = IntStream.builder();
      long total = 0;
      for (Row row : pane.getValue()) {
        numbers.add(row.number);
        total += row.value;
      }
      Tally tally = Tally.of(numbers.build().toArray(), total);
      out.output(Result.of(window.start().getMillis(), window.end().getMillis(), pane.getKey(), tally));
    }
  }
}
