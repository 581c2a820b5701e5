import time


def wait_for(condition, what="the condition", timeout=90):
    """Poll until the condition gives something true, and return that.

    The timeout only ends a test that has failed, so it allows for a very busy machine.
    """
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what() if callable(what) else what}"
        time.sleep(0.02)
    return result
