"""Job kinds that one package registers and a package in a lower layer submits."""

TURN_JOB = "turn"
