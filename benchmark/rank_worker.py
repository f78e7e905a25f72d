"""One rank of a timed job: `rank_worker.py ADDRESS`. Its orders come from the socket there."""

import os
import sys
from multiprocessing.connection import Client

from worker import Session


def main() -> None:
    with Client(sys.argv[1]) as orders:
        orders.send(int(os.environ.get("RANK", "0")))
        core, module, mode, workload = orders.recv()
        os.sched_setaffinity(0, {core})  # Before the framework starts any thread.
        session = Session(module, mode, workload)
        for method, *arguments in iter(orders.recv, None):
            orders.send(getattr(session, method)(*arguments))


if __name__ == "__main__":
    main()
