"""Describes labkit's public surface as plain data. Run it on a release to write that release's `surface.json`.

Objects are reached as a user reaches them, never by the path of an internal module.
"""

import inspect
import json
import typing

import pandas as pd
import typer.main

import labkit as lk
from labkit import errors, live, validate
from labkit.cli import app

MODULES = {"labkit": lk, "labkit.validate": validate, "labkit.live": live}
MODELS = "flink-model,kafka-model"


def examples():
    """One object of each public class, and of each kind that a public function returns. None needs Java."""
    lk.configure(source="recording")
    trace = lk.Trace.parse("time,key,partition,arrival\n2,A,0,1\n12,A,0,2\n7,A,0,3\n25,A,0,4\n14,B,1,5")
    run = lk.run(lk.example("unordered"), "session:10", engines=MODELS)
    events = validate.workload("payments", events=100)
    cells = validate.run(events)
    output = lk.run(trace, "tumbling:10", engines="flink-model").results[["key", "start", "end", "count"]]
    small = {"engines": "reference", "workloads": "payments", "seeds": 1, "events": 100}
    return {
        "Trace": trace,
        "Query": run.query,
        "Profile": lk.Profile.of("flink"),
        "Comparison": run,
        "Lab": lk.Lab(engines=MODELS, confirm=False),
        "Zoom": run.zoom(),
        "Disorder": trace.profile(),
        "Sweep": lk.sweep(trace, "tumbling:10", delays=[0, 5], engines=MODELS),
        "Diagnosis": lk.diagnose(trace, output, engines="flink-model"),
        "Atlas": lk.atlas(engines=MODELS),
        "ArrivalOrders": lk.arrival_orders(trace, "tumbling:10", MODELS, limit=6),
        "Events": events,
        "Pipeline": validate.Pipeline("window"),
        "check report": validate.check(cells, cells.iloc[1:]),
        "correctness study": validate.correctness(**small),
        "metamorphic study": validate.metamorphic(**small),
        "scaling study": validate.scaling(engines="reference", sizes=[100], repetitions=1),
        "latency report": live.bench("latency", "flink"),
        "scalability report": live.bench("scalability", "flink"),
        "startup-burst report": live.bench("startup-burst", "flink"),
        "periodic-bursts report": live.bench("periodic-bursts", "flink"),
        "worker-failure report": live.bench("worker-failure", "flink"),
        "Broker": live.Broker(),
        "FlinkCluster": live.FlinkCluster(),
        "SparkCluster": live.SparkCluster(),
    }


def describe_objects():
    objects = examples()
    with live.FraudDemo() as demo:  # a model stands in
        demo.publish(lk.example("trades"))
        objects["FraudDemo"] = demo
        return {
            "members": {name: members(each) for name, each in objects.items()},
            "arguments": {name: arguments(each) for name, each in callables(objects).items()},
            "columns": columns(objects),
        }


def members(thing):
    """Each member's name, and whether it is called or read."""
    names = [name for name in dir(thing) if not name.startswith("_")]
    return {name: "method" if inspect.isroutine(read(thing, name)) else "attribute" for name in names}


def read(thing, name):
    if name == "address":  # a broker or a cluster has one only while it runs
        return None
    return getattr(thing, name)


def callables(objects):
    found = {}
    for prefix, module in MODULES.items():
        for name in module.__all__:
            found[f"{prefix}.{name}"] = getattr(module, name)
    del found["labkit.Comparison"]  # only labkit has what its constructor takes
    for owner, thing in objects.items():
        for name, kind in members(thing).items():
            if kind == "method":
                found[f"{owner}.{name}"] = getattr(thing, name)
    return found


def arguments(function):
    described = []
    for parameter in inspect.signature(function).parameters.values():
        argument = {"name": parameter.name, "kind": parameter.kind.name}
        if parameter.default is not parameter.empty:
            argument["default"] = repr(parameter.default)
        described.append(argument)
    return described


def columns(objects):
    tables = {
        "Trace.to_frame()": objects["Trace"].to_frame(),
        "Events.to_frame()": objects["Events"].to_frame(),
        "Sweep.smallest_delay()": objects["Sweep"].smallest_delay(),
        "Disorder.summary": objects["Disorder"].summary.to_frame().transpose(),
        "validate.run()": validate.run(objects["Events"]),
        "validate.run() of cases": validate.run({"one": objects["Events"]}),
        "validate.check_relations()": validate.check_relations(objects["Events"], "window", "reference"),
    }
    for owner, thing in objects.items():
        for name in members(thing):
            if isinstance(table := read(thing, name), pd.DataFrame):
                tables[f"{owner}.{name}"] = table
    return {name: list(table.columns) for name, table in tables.items() if len(table.columns)}


def axes():
    """The release declares each axis as a `Literal`. The tests only set and read them, so that may change."""
    hints = typing.get_type_hints(lk.Profile)
    return {name: list(typing.get_args(hint)) for name, hint in hints.items() if typing.get_args(hint)}


def commands():
    found = {}
    for name, command in typer.main.get_command(app).commands.items():
        found[name] = {"arguments": [], "flags": {}}
        for parameter in command.params:
            described = {"required": parameter.required, "default": str(parameter.default)}
            if parameter.param_type_name == "argument":
                found[name]["arguments"].append(described)
                continue
            described |= {"takes a value": not parameter.is_flag, "repeats": parameter.multiple}
            for flag in (*parameter.opts, *parameter.secondary_opts):
                found[name]["flags"][flag] = described
    return found


def error_classes():
    """Each with the names under which `except` or a warnings filter catches it."""
    classes = {name: each for name, each in vars(errors).items() if inspect.isclass(each)}
    return {
        name: [base.__name__ for base in each.__mro__] for name, each in classes.items() if issubclass(each, Exception)
    }


if __name__ == "__main__":
    names = {name: sorted(module.__all__) for name, module in MODULES.items()}
    whole = {"names": names, **describe_objects(), "axes": axes(), "commands": commands(), "errors": error_classes()}
    print(json.dumps(whole, indent=1))
