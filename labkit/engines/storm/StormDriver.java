import java.lang.reflect.Field;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.generated.Grouping;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.WindowedBoltExecutor;
import org.apache.storm.topology.base.BaseWindowedBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.TupleImpl;
import org.apache.storm.tuple.Values;

/** Steps Storm's own WindowedBoltExecutor, with no cluster. Its watermark timer never rings: each step runs it. */
public final class StormDriver {
  public static void main(String[] args) {
    Worker.serve(() -> Map.of("count", StormDriver::run));
  }

  static void run(Query query, List<Row> rows) throws Exception {
    BaseWindowedBolt bolt = StormPipeline.count(query).withWatermarkInterval(BaseWindowedBolt.Duration.of(Integer.MAX_VALUE));
    Map<String, Object> config = new HashMap<>(bolt.getComponentConfiguration());
    config.put(Config.TOPOLOGY_ENABLE_MESSAGE_TIMEOUTS, false);
    config.put(Config.STORM_CLUSTER_MODE, "distributed"); // opens no connection; "local" checks tuples' schemas
    TopologyContext context = new OneInput(config);
    WindowedBoltExecutor executor = new WindowedBoltExecutor(bolt);
    executor.prepare(config, context, new Sink());
    try {
      Runnable watermarks = (Runnable) field(executor, "waterMarkEventGenerator");
      for (Row row : rows) {
        Log.at(row.step);
        executor.execute(new TupleImpl(context, new Values(row.time, row), "rows", 0, "default"));
        if (row.endsStep()) {
          watermarks.run();
          Log.clock((Long) field(watermarks, "lastWaterMarkTs"));
        }
      }
    } finally {
      executor.cleanup();
    }
  }

  private static Object field(Object owner, String name) throws ReflectiveOperationException {
    Field field = owner.getClass().getDeclaredField(name);
    field.setAccessible(true);
    return field.get(owner);
  }

  /** As much of a topology as the executor asks about. */
  static class OneInput extends TopologyContext {
    OneInput(Map<String, Object> config) {
      super(null, config, null, null, null, null, null, null, null, 0, 0, null, null, null, null, null, null, null);
    }

    @Override public Map<GlobalStreamId, Grouping> getThisSources() {
      return Map.of(new GlobalStreamId("rows", "default"), new Grouping());
    }

    @Override public Fields getComponentOutputFields(String component, String stream) {
      return new Fields("time", "row");
    }
  }

  static class Sink extends OutputCollector {
    Sink() { super(null); }

    @Override public List<Integer> emit(String stream, Collection<Tuple> anchors, List<Object> tuple) {
      Log.result((Result) tuple.get(0));
      return List.of();
    }

    @Override public void ack(Tuple tuple) {}
  }
}
