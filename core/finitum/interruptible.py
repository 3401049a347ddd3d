"""Running foreign code that does not notice Ctrl-C or a deadline."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

GRACE_SECONDS = 0.6


def run_interruptibly(
    work: Callable[[], object], cancel: Callable[[], object], should_stop: Callable[[], bool] | None
) -> bool:
    """Run `work`, which must release the GIL, and call `cancel` once `should_stop()`.

    Returns false if the work did not end soon after. It is then left to end by itself, and its
    objects must not be touched.
    """
    if should_stop is None:
        work()
        return True
    thread = ThreadPoolExecutor(1)
    running = thread.submit(work)
    thread.shutdown(wait=False)
    try:
        while wait([running], timeout=0.05).not_done and not should_stop():
            pass
    finally:
        if not running.done():
            cancel()
    if wait([running], timeout=GRACE_SECONDS).not_done:
        return False
    running.result()
    return True
