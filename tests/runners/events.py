from console.runners.protocol import Exited, Started
from tests.support.waiting import wait_for


class Events(list):
    """A sink that can be waited on."""

    __call__ = list.append

    def of(self, kind, launch):
        return [event for event in self if isinstance(event, kind) and event.run_id == launch.run_id]

    def wait(self, kind, launch, count=1):
        wait_for(lambda: len(self.of(kind, launch)) >= count, lambda: f"{kind.__name__} among {self}", 15)
        return self.of(kind, launch)[count - 1]

    def started(self, launch):
        return self.wait(Started, launch)

    def exited(self, launch):
        return self.wait(Exited, launch)
