"""Files, frames and Kafka topics, read into a trace."""
