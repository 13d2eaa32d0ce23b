import com.google.gson.Gson;
import java.io.Serializable;
import java.util.Map;

/** What a job is told, as JSON in its one argument. */
public class Job implements Serializable {
  /** How far a watermark trails, in ms. Append times rise within a partition, so little is needed. */
  public static final int DELAY = 50;

  public String name;
  public String kafka;
  public String pipeline;
  public boolean exactlyOnce;
  public int parallelism;
  public long batch;
  public Map<String, String> config;

  public static Job of(String[] args) {
    return new Gson().fromJson(args[0], Job.class);
  }

  /** Of flow, speed or output. */
  public String topic(String kind) {
    return name + "-" + kind;
  }
}
