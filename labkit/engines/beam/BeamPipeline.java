import static org.joda.time.Duration.millis;

import org.apache.beam.sdk.transforms.Combine;
import org.apache.beam.sdk.transforms.DoFn;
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
        .apply(Combine.perKey(new Sum()))
        .apply(ParDo.of(new Label()));
  }

  static class Sum extends Combine.CombineFn<Row, Tally, Tally> {
    @Override public Tally createAccumulator() { return new Tally(); }
    @Override public Tally addInput(Tally tally, Row row) { return tally.add(row); }
    @Override public Tally extractOutput(Tally tally) { return tally.copy(); }

    @Override public Tally mergeAccumulators(Iterable<Tally> tallies) {
      Tally all = new Tally();
      tallies.forEach(all::merge);
      return all;
    }
  }

  static class Label extends DoFn<KV<String, Tally>, Result> {
    @ProcessElement
    public void process(@Element KV<String, Tally> pane, IntervalWindow window, OutputReceiver<Result> out) {
      out.output(Result.of(window.start().getMillis(), window.end().getMillis(), pane.getKey(), pane.getValue()));
    }
  }
}
