import java.util.Arrays;
import java.util.function.Consumer;

/** The step log of one request, as lines of JSON. */
public record Replies(int request, Consumer<String> lines) implements Log.Listener {
  @Override
  public void clock(int step, long time) {
    send("clock", step, ",\"clock\":" + time);
  }

  @Override
  public void result(int step, Result result) {
    String window = ",\"start\":" + result.start + ",\"end\":" + result.end + ",\"key\":\"" + result.key + "\"";
    Tally tally = result.tally;
    if (tally == null) {
      send("retract", step, window);
    } else {
      String rows = Arrays.toString(Arrays.copyOf(tally.rows, tally.count));
      send("emit", step, window + ",\"total\":" + tally.total + ",\"rows\":" + rows);
    }
  }

  private void send(String kind, int step, String fields) {
    lines.accept("{\"id\":" + request + ",\"kind\":\"" + kind + "\",\"step\":" + step + fields + "}");
  }
}
