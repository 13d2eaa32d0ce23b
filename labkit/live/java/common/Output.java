import com.google.gson.Gson;
import java.util.List;
import java.util.TreeMap;

/** What each pipeline writes, as JSON. `input` is when the latest record that went into it was appended. */
public final class Output {
  private static final Gson JSON = new Gson();

  final String key;
  final long start;
  final long end;
  final long input;
  int count = 1;
  Double flow;
  Double speed;
  Double flow2;
  Double speed2;

  private Output(String key, long start, long end, long input) {
    this.key = key;
    this.start = start;
    this.end = end;
    this.input = input;
  }

  public static String ingested(String key, String kind, long time) {
    return JSON.toJson(new Output(key + "/" + kind, time, time + 1, time));
  }

  public static String parsed(Reading reading, String kind) {
    return new Output(reading.id() + "/" + kind, reading.time, reading.time + 1, reading.time).of(reading);
  }

  public static String joined(Reading both) {
    return new Output(both.id(), both.time, both.time + 1, both.time).of(both);
  }

  public static String total(Reading sum, long size) {
    return new Output("" + sum.site, sum.start, sum.start + size, sum.time).of(sum);
  }

  /** The last of a site's three sums against the two before it. Nothing, if one is missing. */
  public static List<String> change(Iterable<Reading> sums, long size) {
    TreeMap<Long, Reading> byStart = new TreeMap<>();
    sums.forEach(sum -> byStart.put(sum.start, sum));
    if (byStart.size() < 3) {
      return List.of();
    }
    Reading[] at = byStart.values().toArray(Reading[]::new);
    Output output = new Output("" + at[2].site, at[0].start, at[2].start + size, at[2].time);
    output.count = at[0].lanes + at[1].lanes + at[2].lanes;
    output.flow = relative(at[2].flow, at[1].flow);
    output.flow2 = relative(at[2].flow, at[0].flow);
    output.speed = relative(at[2].meanSpeed(), at[1].meanSpeed());
    output.speed2 = relative(at[2].meanSpeed(), at[0].meanSpeed());
    return List.of(JSON.toJson(output));
  }

  private String of(Reading reading) {
    count = reading.lanes;
    flow = (double) reading.flow;
    speed = reading.meanSpeed();
    return JSON.toJson(this);
  }

  private static double relative(double now, double before) {
    return (now - before) / before;
  }
}
