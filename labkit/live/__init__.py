"""Real brokers and clusters, under load and failure.

The names in `__all__` are public.
"""

from labkit.live.bench import bench, evaluate
from labkit.live.broker import Broker
from labkit.live.demo import FraudDemo
from labkit.live.flink import FlinkCluster
from labkit.live.publish import publish
from labkit.live.spark import SparkCluster

__all__ = ["Broker", "FlinkCluster", "FraudDemo", "SparkCluster", "bench", "evaluate", "publish"]
