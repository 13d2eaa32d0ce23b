"""Warm workers: one for each engine and version, each with a thread and a queue, so engines run side by side."""

import atexit
import os
import queue
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from pathlib import Path

from labkit.engines import cache
from labkit.engines.choice import Choice
from labkit.engines.drivers import fingerprint
from labkit.engines.protocol import wire_query, wire_rows
from labkit.engines.task import Aborted, Failed, Task, Unavailable
from labkit.engines.worker import Worker
from labkit.errors import BadInput
from labkit.query import Query
from labkit.steplog import Emission, Outcome, State, StepLog
from labkit.trace import Trace
from labkit.trace.options import option

IDLE_SECONDS = 600.0
LONG_ROWS = 200_000  # from here on, a JVM that is tuned for long work is worth a new start


@dataclass
class Job:
    """One engine's run. `future` gives an outcome whatever happens to the engine."""

    choice: Choice
    outcome: Outcome
    keys: Sequence[str]  # by their numbers in the rows
    length: int  # in rows, without the flush
    pipeline: str = "driver"
    query: object = None
    rows: bytes = b""
    silence: float = field(default_factory=lambda: _limit("LABKIT_TIMEOUT", 120))
    cached_at: Path | None = None
    task: Task = field(default_factory=Task)
    future: Future[Outcome] = field(default_factory=Future)

    def discard(self) -> None:
        """For a superseded run: if it has not begun it never will. Either way its worker stays warm."""
        self.future.cancel()

    def abort(self) -> None:
        """For an interrupted run: stop it now, at the cost of its worker."""
        self.discard()
        self.task.aborted.set()


def submit(choice: Choice, trace: Trace, query: Query, *, use_cache: bool) -> Job:
    started = time.perf_counter()
    job = Job(choice, choice.outcome(trace, query), trace.key_names, len(trace))
    if job.outcome.state != "ok":
        job.future.set_result(job.outcome)
        return job
    job.rows, job.query = wire_rows(trace, job.outcome.rules), wire_query(trace, job.outcome.rules, choice.switches)
    if use_cache:
        source = fingerprint(choice.engine.driver.sources(choice.version))
        job.cached_at = cache.entry(choice.name, choice.version, source, job.query, trace.key_names, job.rows)
        if log := cache.load(job.cached_at):
            seconds = time.perf_counter() - started
            job.future.set_result(replace(job.outcome, log=log, seconds=seconds))
            return job
    seconds = choice.engine.step_seconds * len(trace.step_numbers)
    if seconds > 60:
        took = f"{seconds / 3600:.0f} hours" if seconds > 7200 else f"{seconds / 60:.0f} min"
        job.task.warning = (
            f"It would take about {took} at {trace.cadence}. {option('batch_size')} or {option('batch_every')} makes "
            "fewer steps."
        )
        if seconds > _limit("LABKIT_MAX_SECONDS", 1800):
            message = f"{job.task.warning} To wait instead, set LABKIT_MAX_SECONDS={seconds + 1:.0f}."
            job.future.set_result(replace(job.outcome, state="unsupported", message=message))
            return job
    return enqueue(job)


def enqueue(job: Job) -> Job:
    choice = job.choice
    with _lock:
        if (choice.name, choice.version) not in _slots:
            _slots[choice.name, choice.version] = _Slot()
        _slots[choice.name, choice.version].jobs.put(job)
    return job


@atexit.register
def stop_all() -> None:
    """Stop every worker. The next run starts new ones."""
    with _lock:
        slots = list(_slots.values())
        _slots.clear()
    for slot in slots:
        slot.close()


def _limit(variable: str, default: int) -> float:
    text = os.environ.get(variable) or str(default)
    if not text.replace(".", "", 1).isdecimal() or not float(text):
        raise BadInput(f"{variable} is a number of seconds above 0, not {text!r}.")
    return float(text)


class _Slot:
    def __init__(self) -> None:
        self.jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._worker: Worker | None = None
        self._job: Job | None = None
        self._closing = self._long = False
        self._thread = threading.Thread(target=self._serve, name="labkit-worker", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing = True
        self.jobs.put(None)
        if job := self._job:
            job.abort()
        self._thread.join(10)

    def _serve(self) -> None:
        while True:
            try:
                self._job = job = self.jobs.get(timeout=IDLE_SECONDS if self._worker else None)
            except queue.Empty:
                self._stop_worker()
                continue
            if job is None:
                return self._stop_worker()
            if self._closing:
                job.abort()
            if job.future.set_running_or_notify_cancel():
                job.future.set_result(self._run(job))
            self._job = job = None  # a long trace is not held while idle

    def _run(self, job: Job) -> Outcome:
        started = time.perf_counter()
        log = StepLog()
        state: State = "failed"
        try:
            self._step_through(job, log)
            state, message = "ok", job.outcome.message
        except Unavailable as error:
            state, message = "unavailable", str(error)
        except Aborted:
            message = "The run was interrupted."
        except Exception as error:  # whatever it is, the caller is waiting for an outcome
            message = str(error) if isinstance(error, Failed) else f"{type(error).__name__}: {error}"
        log.sort()
        if state != "ok":
            self._stop_worker()
        elif job.cached_at:
            cache.save(job.cached_at, log)
        return replace(job.outcome, state=state, message=message, log=log, seconds=time.perf_counter() - started)

    def _step_through(self, job: Job, log: StepLog) -> None:
        choice, task = job.choice, job.task
        long = job.length >= LONG_ROWS
        if not (self._worker and self._worker.alive() and self._long >= long):
            self._stop_worker()
            launch, self._long = choice.prepare(task, long), long
            task.phase = "starting"
            self._worker = Worker(launch)
            self._worker.wait_until_ready(task)
        task.phase = "running"
        for reply in self._worker.request(
            choice.engine.driver.entry(job.pipeline), job.query, job.rows, task, job.silence
        ):
            task.step = reply.step
            if reply.kind != "clock":
                key, rows = job.keys[reply.key], tuple(sorted(reply.rows))
                emission = Emission(reply.step, reply.start, reply.end, key, rows, reply.total, reply.kind == "retract")
                log.emissions.append(emission)
            elif reply.step <= job.length:
                log.clocks[reply.step] = reply.clock

    def _stop_worker(self) -> None:
        if worker := self._worker:
            self._worker = None
            worker.stop()


_lock = threading.Lock()
_slots: dict[tuple[str, str], _Slot] = {}
