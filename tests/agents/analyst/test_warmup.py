from threading import Event

from insightflow.datasources.repository import SOURCE_CONNECTED


def test_teaching_sends_the_signal_that_warms_the_prompts(shop, store):
    signalled = Event()
    with store.signals.listen(SOURCE_CONNECTED, signalled.set):
        shop.set_teaching(description="A bicycle shop.")
        assert signalled.wait(10)
