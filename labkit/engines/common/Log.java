import java.util.Arrays;
import java.util.function.Consumer;

/** The step log of the request in hand. Static, because engines copy the functions that write to it. */
public final class Log {
  private static volatile Consumer<String> replies;
  private static volatile int request;
  private static volatile int step;

  public static void open(int id, Consumer<String> lines) {
    request = id;
    replies = lines;
  }

  /** Whatever is logged from now on belongs to this step. */
  public static void at(int number) {
    step = number;
  }

  public static void clock(long time) {
    send("clock", ",\"clock\":" + time);
  }

  public static void result(Result result) {
    if (result.key.equals(Row.TICK)) {
      return;
    }
    String window = ",\"start\":" + result.start + ",\"end\":" + result.end + ",\"key\":" + result.key;
    Tally tally = result.tally;
    if (tally == null) {
      send("retract", window);
    } else {
      String rows = Arrays.toString(Arrays.copyOf(tally.rows, tally.count));
      send("emit", window + ",\"total\":" + tally.total + ",\"rows\":" + rows);
    }
  }

  private static void send(String kind, String fields) {
    replies.accept("{\"id\":" + request + ",\"kind\":\"" + kind + "\",\"step\":" + step + fields + "}");
  }
}
