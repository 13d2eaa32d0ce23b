import java.util.List;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamUtils;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Steps a Flink job. With no shuffle it is one thread, so each result comes out during the step that caused it. */
public final class FlinkDriver implements Driver {
  private final FlinkCluster cluster = FlinkCluster.shared();

  @Override
  public void run(Query query, List<Row> rows) throws Exception {
    StreamExecutionEnvironment env = new StreamExecutionEnvironment();
    DataStream<Row> feed = FlinkFeed.rows(env, rows, query);
    FlinkPipeline.count(DataStreamUtils.reinterpretAsKeyedStream(feed, row -> row.key, Types.STRING), query)
        .flatMap((result, nothing) -> Log.result(result), Types.VOID);
    cluster.submit(env.getStreamGraph()).get();
  }
}
