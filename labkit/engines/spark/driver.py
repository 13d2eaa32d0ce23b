"""Steps a Structured Streaming query: one MemoryStream batch a step, read back from the memory sink."""

import json
import os
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from ..common.serve import JVM_FLAGS, Request, Row, serve
from . import pipeline

# None of these changes a result. They cut what Spark spends on each micro-batch, of which a step takes up to two.
_SETTINGS = {
    "spark.master": "local[1]",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "4g",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.streaming.pollingDelay": "1ms",
    "spark.sql.streaming.checkpoint.fileChecksum.enabled": "false",
    "spark.sql.streaming.stateStore.stateSchemaCheck": "false",
    "spark.sql.constraintPropagation.enabled": "false",
    "spark.sql.artifact.isolation.enabled": "false",
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.ui.retainedExecutions": "10",
    "spark.ui.retainedJobs": "10",
    "spark.ui.retainedStages": "10",
    "spark.broadcast.compress": "false",
    "spark.broadcast.blockSize": "64k",
    "spark.hadoop.fs.file.impl": "QuietFileSystem",
}


def main() -> None:
    serve(_start)


def _start() -> dict[str, Callable[[Request], None]]:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    builder = SparkSession.builder.config("spark.driver.extraClassPath", os.environ["LABKIT_CLASSES"])
    builder.config("spark.driver.extraJavaOptions", f'{JVM_FLAGS} "-Djava.io.tmpdir={Path.cwd()}"')
    for name, value in _SETTINGS.items():
        builder.config(name, value)
    spark = builder.getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    files = _streaming_class(spark, "checkpointing", "FileSystemBasedCheckpointFileManager")
    spark.conf.set("spark.sql.streaming.checkpointFileManagerClass", files)
    return {"count": partial(_run, spark)}


def _streaming_class(spark: SparkSession, package: str, name: str) -> str:
    """Spark 4.1 moved its streaming classes into subpackages."""
    moved = tuple(map(int, spark.version.split(".")[:2])) >= (4, 1)
    return ".".join(["org.apache.spark.sql.execution.streaming", *[package] * moved, name])


def _shrink_hadoop_settings(spark: SparkSession) -> None:
    """Each micro-batch broadcasts them twice, gzipping a thousand defaults, which come back as classes load."""
    hadoop = spark.sparkContext._jsc.hadoopConfiguration()
    hadoop.clear()
    hadoop.set("fs.file.impl", _SETTINGS["spark.hadoop.fs.file.impl"])


def _run(spark: SparkSession, request: Request) -> None:
    query, jvm = request.query, spark._jvm
    _shrink_hadoop_settings(spark)
    idle_batches = query.options.get("no_data_batches") != "off"
    spark.conf.set("spark.sql.streaming.noDataMicroBatches.enabled", idle_batches)
    memory_stream = getattr(jvm, _streaming_class(spark, "runtime", "MemoryStream"))
    feed = memory_stream.apply(jvm.org.apache.spark.sql.Encoders.STRING(), spark._jsparkSession.sqlContext())
    rows_in = _parse(DataFrame(feed.toDF(), spark))
    # Ticks go through the aggregate: Spark would push a filter below the watermark, and they would not move it.
    results = pipeline.count(rows_in, query).selectExpr(
        "concat('[', concat_ws(',', unix_millis(window.start), unix_millis(window.end), concat('\"', key, '\"'), total,"
        " cast(rows as string)), ']')"
    )
    mode = pipeline.output_mode(query)
    checkpoints = Path.cwd() / f"checkpoints-{request.id}"
    writer = results.writeStream.format("memory").queryName("results").outputMode(mode)
    stream = writer.option("checkpointLocation", str(checkpoints)).start()
    execution = stream._jsq.streamingQuery()
    sink = _Sink(execution.sink(), request, complete=mode == "complete")

    def deliver(rows: list[Row]) -> None:
        lines = [f"{row.number},{row.time},{row.key},{row.value}" for row in rows]
        feed.addData(jvm.PythonUtils.toSeq(jvm.java.util.List.of("\n".join(lines))))
        stream.processAllAvailable()
        sink.drain()

    for rows in request.steps():
        request.step = rows[-1].step
        deliver(rows)
        request.clock(execution.watermarkTracker().currentWatermark())
    if not idle_batches:  # the flush moved the watermark, but only another batch acts on it
        deliver(rows)
    stream.stop()
    shutil.rmtree(checkpoints, ignore_errors=True)


def _parse(batches: DataFrame) -> DataFrame:
    """A step crosses the gateway as one string, since each call over it is slow."""
    cells = batches.selectExpr("explode(split(value, '\\n')) AS line").selectExpr("split(line, ',') AS c")
    return cells.selectExpr("int(c[0]) number", "timestamp_millis(bigint(c[1])) time", "c[2] key", "bigint(c[3]) value")


class _Sink:
    """Logs what is new in the memory sink. Complete mode rewrites the table, so there it logs the difference."""

    def __init__(self, memory: Any, request: Request, *, complete: bool) -> None:
        self._memory, self._request, self._complete = memory, request, complete
        self._table: dict[tuple[int, int, str], tuple[int, list[int]]] = {}

    def drain(self) -> None:
        found = [row for (row,) in json.loads(self._memory.allData().mkString("[", ",", "]"))]
        if not self._complete:
            self._memory.clear()
            for row in found:
                self._request.emit(*row)
            return
        table = {(start, end, key): (total, sorted(rows)) for start, end, key, total, rows in found}
        for window in self._table.keys() - table.keys():
            self._request.retract(*window)
        for window, tally in table.items():
            if tally != self._table.get(window):
                self._request.emit(*window, *tally)
        self._table = table
