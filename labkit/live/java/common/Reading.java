import com.google.gson.Gson;
import java.io.Serializable;

/** A sensor's flow or speed; a lane's two together; or the sum of a site's lanes. */
public class Reading implements Serializable {
  private static final Gson JSON = new Gson();

  public int site;
  public int lane;
  public long second;
  public double latitude;
  public double longitude;
  public long flow;
  public long speed;
  public int lanes;
  /** When the broker appended the latest record that went into it. */
  public long time;
  /** Of the window, if it is a site's sum. */
  public long start;

  /** Throws if the text is not JSON. */
  public static Reading parse(String text, long appended) {
    Reading reading = JSON.fromJson(text, Reading.class);
    reading.time = appended;
    reading.lanes = 1;
    return reading;
  }

  public String id() {
    return site + "/" + lane + "/" + second;
  }

  public Reading with(Reading speeds) {
    Reading both = plus(speeds);
    both.lanes = 1;
    return both;
  }

  public Reading plus(Reading other) {
    Reading sum = other.in(0);
    sum.flow += flow;
    sum.speed += speed;
    sum.lanes += lanes;
    sum.time = Math.max(time, other.time);
    return sum;
  }

  /** A copy, as of the window with this start. */
  public Reading in(long start) {
    Reading copy = new Reading();
    copy.site = site;
    copy.lane = lane;
    copy.second = second;
    copy.latitude = latitude;
    copy.longitude = longitude;
    copy.flow = flow;
    copy.speed = speed;
    copy.lanes = lanes;
    copy.time = time;
    copy.start = start;
    return copy;
  }

  public double meanSpeed() {
    return (double) speed / lanes;
  }
}
