"""What labkit raises and warns, under the names that users catch and filter."""

from labkit.core.errors import BadInput, EngineTrouble, EngineWarning, NoRows, TraceWarning

__all__ = ["BadInput", "EngineTrouble", "EngineWarning", "NoRows", "TraceWarning"]
