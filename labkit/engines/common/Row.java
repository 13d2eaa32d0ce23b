import java.io.Serializable;

/** One row of a trace. A plain bean, so that every engine can serialise it as it ships. */
public class Row implements Serializable {
  /** The key of a tick. Users' keys reach a worker as numbers, so none can equal it. */
  public static final String TICK = "tick";

  public int number;
  public int step;
  public long time;
  public String key;
  public long value;

  public static Row parse(String line) {
    String[] cells = line.split(",");
    Row row = new Row();
    row.number = Integer.parseInt(cells[0]);
    row.step = Integer.parseInt(cells[1]);
    row.time = Long.parseLong(cells[2]);
    row.key = cells[3];
    row.value = Long.parseLong(cells[4]);
    return row;
  }

  public boolean tick() {
    return key.equals(TICK);
  }

  public boolean endsStep() {
    return number == step;
  }
}
