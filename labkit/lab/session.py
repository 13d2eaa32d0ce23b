"""One scenario in the lab: the models' predictions at once, then each real engine's word on them."""

from collections.abc import Callable
from concurrent.futures import wait

from labkit.compare.comparison import Comparison
from labkit.engines import pool
from labkit.engines.choice import choose
from labkit.runner import checked, modelled
from labkit.scenario import Scenario
from labkit.settings import SETTINGS
from labkit.steplog import Outcome


class Session:
    """An edit makes a new session, so a result that comes late has nowhere to show."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        checked(scenario.trace, scenario.query)
        self._choices = choose(scenario.engines)
        self._predicted = {each.asked: modelled(each, scenario.trace, scenario.query) for each in self._choices}
        self._jobs: dict[str, pool.Job] = {}

    def confirm(self, on_answer: Callable[[], None]) -> None:
        """Start the real engines. `on_answer` is called from their threads; a cached answer is simply there."""
        trace, query, _ = self.scenario
        for choice in self._choices:
            if not choice.is_model and self._predicted[choice.asked].state == "ok" and not self._waiting(choice.asked):
                job = self._jobs[choice.asked] = pool.submit(choice, trace, query, use_cache=SETTINGS.cache)
                if not job.future.done():
                    job.future.add_done_callback(lambda future: None if future.cancelled() else on_answer())

    def discard(self) -> None:
        for job in self._jobs.values():
            job.discard()

    def wait(self) -> None:
        while wait([job.future for job in self._jobs.values()], 0.2).not_done:  # in slices, for an interrupt
            pass

    def predicted(self) -> Comparison:
        return Comparison(self.scenario.trace, self.scenario.query, self._predicted.values())

    def snapshot(self) -> tuple[Comparison, dict[str, tuple[str, str]]]:
        """The comparison as it stands, and each engine's (state, message), taken at one instant so that they agree."""
        outcomes, states = [], {}
        for engine, model in self._predicted.items():
            job = self._jobs.get(engine)
            real = job.future.result() if job and job.future.done() and not job.future.cancelled() else None
            outcomes.append(real if real and real.state == "ok" else model)
            states[engine] = _state(model, real, running=bool(job))
        return Comparison(self.scenario.trace, self.scenario.query, outcomes), states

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
