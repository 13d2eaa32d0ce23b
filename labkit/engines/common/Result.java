import java.io.Serializable;

/** One output of a pipeline, with the engine's own window label. A null tally is a retraction. */
public class Result implements Serializable {
  public long start;
  public long end;
  public String key;
  public Tally tally;

  public static Result of(long start, long end, String key, Tally tally) {
    Result result = new Result();
    result.start = start;
    result.end = end;
    result.key = key;
    result.tally = tally;
    return result;
  }
}
