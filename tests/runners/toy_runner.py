"""All that a new runner declares. This one runs processes, cannot freeze them, and notes what it is asked."""

from pydantic import StrictBool

from console.config.values import Name, Table
from console.runners.process.runner import ProcessRunner
from console.runners.runner_type import RunnerType


class ToyTable(Table):
    toy: StrictBool = False
    colour: Name = "blue"


class ToyRunner(ProcessRunner):
    def __init__(self, runs, sink):
        super().__init__(runs, sink)
        self.calls = runs.parent / "toy-calls"

    def note(self, call, launch):
        with open(self.calls, "a") as calls:
            print(call, launch.settings.get("colour"), file=calls)

    def ensure(self, launch):
        self.note("ensure", launch)
        super().ensure(launch)

    def stop(self, launch):
        self.note("stop", launch)
        super().stop(launch)

    def set_frozen(self, launch, frozen):
        self.note("set_frozen", launch)


class ToyType(RunnerType):
    key = "toy"

    def table(self):
        return ToyTable

    def make(self, runs, sink):
        return ToyRunner(runs, sink)

    def describe(self, spec):
        return f"a {dict(spec.settings).get('colour', 'blue')} toy"

    def problems(self, spec, governing):
        if ("colour", "red") in spec.settings:
            yield "red toys are unsafe"
