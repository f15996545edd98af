"""Injected faults. Each affected process has recovered before the next fault starts."""


def kill_first_replica(cluster):
    _kill_and_restart(cluster.replicas[0])


def crash_postgres(cluster):
    cluster.restart_postgres(2)


def kill_second_replica(cluster):
    _kill_and_restart(cluster.replicas[1])


def freeze_first_replica(cluster):
    with cluster.suspend_until_evicted(cluster.replicas[0]):
        pass


def kill_worker(cluster):
    _kill_and_restart(cluster.worker)


def drain_second_replica(cluster):
    replica = cluster.replicas[1]
    replica.process.terminate()
    assert replica.process.wait(120) == 0
    replica.start()


def _kill_and_restart(server):
    server.kill()
    server.start()


_IN_ORDER = (
    kill_first_replica,
    crash_postgres,
    kill_second_replica,
    freeze_first_replica,
    kill_worker,
    drain_second_replica,
)
FAULTS = {fault.__name__: fault for fault in _IN_ORDER}
