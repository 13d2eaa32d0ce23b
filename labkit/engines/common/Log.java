/** The step log of the run in hand. Static, because engines copy the functions that write to it. */
public final class Log {
  public interface Listener {
    void result(int step, Result result);

    default void clock(int step, long time) {}
  }

  private static volatile Listener listener;
  private static volatile int step;

  public static void open(Listener to) {
    listener = to;
  }

  /** Whatever is logged from now on belongs to this step. */
  public static void at(int number) {
    step = number;
  }

  /** The least long is a clock that has not started. */
  public static void clock(long time) {
    if (time != Long.MIN_VALUE) {
      listener.clock(step, time);
    }
  }

  public static void result(Result result) {
    if (!result.key.equals(Row.TICK)) {
      listener.result(step, result);
    }
  }
}
