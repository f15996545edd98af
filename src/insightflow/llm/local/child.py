"""The embedded model's process: it reads options from stdin and prints its address to stdout."""

import json
import os
import sys
from threading import Thread

import xllamacpp


def exit_with_parent() -> None:
    # The system closes the parent's end of the pipe however the parent ends, SIGKILL included.
    sys.stdin.read()
    os._exit(0)


def main() -> None:
    options = json.loads(sys.stdin.readline())
    watcher = Thread(target=exit_with_parent, daemon=True)
    watcher.start()
    params = xllamacpp.CommonParams()
    params.model.path = options.pop("path")
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = options.pop("threads")
    for name, value in options.items():
        setattr(params, name, value)
    server = xllamacpp.Server(params)
    print(server.listening_address, flush=True)
    watcher.join()


if __name__ == "__main__":
    main()
