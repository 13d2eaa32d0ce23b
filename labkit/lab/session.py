"""One scenario in the lab: the models' predictions at once, then each real engine's word on them."""

import threading
from collections.abc import Callable
from concurrent.futures import wait

from labkit.compare.comparison import Comparison
from labkit.engines import pool
from labkit.engines.choice import Choice, choose
from labkit.runner import checked, modelled
from labkit.scenario import Scenario
from labkit.settings import SETTINGS
from labkit.steplog import Outcome

PAUSE = 0.3  # seconds after an edit: the engines would take the cores from the browser, and another edit may follow


class Session:
    """An edit makes a new session, so a result that comes late has nowhere to show."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        checked(scenario.trace, scenario.query)
        self._choices = choose(scenario.engines)
        self._predicted = {each.asked: modelled(each, scenario.trace, scenario.query) for each in self._choices}
        self._jobs: dict[str, pool.Job] = {}
        self._timer: threading.Timer | None = None
        self._starting = threading.Lock()
        self._discarded = False

    def confirm(self, on_answer: Callable[[], None], after: float = 0) -> None:
        """Start the real engines. `on_answer` is called from other threads."""
        self._timer = threading.Timer(after, self._start, [on_answer])
        self._timer.daemon = True
        self._timer.start()

    def _start(self, on_answer: Callable[[], None]) -> None:
        trace, query, _ = self.scenario
        with self._starting:
            wanted = [c for c in self._choices if self._is_real(c) and not (self._discarded or self._waiting(c.asked))]
            jobs = {choice.asked: pool.submit(choice, trace, query, use_cache=SETTINGS.cache) for choice in wanted}
            again, self._jobs = bool(self._jobs), self._jobs | jobs
        running = [job.future for job in jobs.values() if not job.future.done()]
        for future in running:
            future.add_done_callback(lambda future: None if future.cancelled() else on_answer())
        if again or len(running) < len(jobs):
            on_answer()

    def discard(self) -> None:
        with self._starting:
            self._discarded = True
        for job in self._jobs.values():
            job.discard()

    def wait(self) -> None:
        if self._timer:
            self._timer.join()
        while wait([job.future for job in self._jobs.values()], 0.2).not_done:  # in slices, for an interrupt
            pass

    def predicted(self) -> Comparison:
        return Comparison(self.scenario.trace, self.scenario.query, self._predicted.values())

    def snapshot(self) -> tuple[Comparison, dict[str, tuple[str, str]]]:
        """The comparison as it stands, and each engine's (state, message), taken at one instant so that they agree."""
        outcomes, states = [], {}
        for choice, (engine, model) in zip(self._choices, self._predicted.items(), strict=True):
            job = self._jobs.get(engine)
            real = job.future.result() if job and job.future.done() and not job.future.cancelled() else None
            outcomes.append(real if real and real.state == "ok" else model)
            states[engine] = _state(model, real, running=bool(self._timer) and self._is_real(choice))
        return Comparison(self.scenario.trace, self.scenario.query, outcomes), states

    def _is_real(self, choice: Choice) -> bool:
        return not choice.is_model and self._predicted[choice.asked].state == "ok"

    def _waiting(self, engine: str) -> bool:
        return engine in self._jobs and not self._jobs[engine].future.done()


def _state(model: Outcome, real: Outcome | None, running: bool) -> tuple[str, str]:
    if model.state != "ok":
        return model.state, model.message
    if real is None:
        return (
            ("running", "A model's prediction. The real engine is running.")
            if running
            else ("predicted", "A model's prediction.")
        )
    if real.state != "ok":
        return real.state, f"This is only the model's prediction. {real.message}"
    if real.log.emissions != model.log.emissions:
        return "disagreed", "The real engine did not do what its model predicted. This is the real engine's result."
    return "confirmed", "The real engine's result."
