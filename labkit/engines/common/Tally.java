import java.io.Serializable;
import java.util.Arrays;

/** What a window adds up. It keeps the rows' numbers, so the engine itself says which rows it counted. */
public class Tally implements Serializable {
  public int count;
  public long total;
  public int[] rows = new int[0];

  public Tally add(Row row) {
    return add(row.number, row.value);
  }

  public Tally merge(Tally other) {
    total += other.total;
    for (int i = 0; i < other.count; i++) {
      add(other.rows[i], 0);
    }
    return this;
  }

  public Tally copy() {
    return new Tally().merge(this);
  }

  private Tally add(int number, long value) {
    if (count == rows.length) {
      rows = Arrays.copyOf(rows, 2 * count + 1);
    }
    rows[count++] = number;
    total += value;
    return this;
  }
}
