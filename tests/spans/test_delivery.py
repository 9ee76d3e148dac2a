"""The queue, against real receivers of both protocols."""

import pytest

from exporter.spans.batches import Batcher
from exporter.spans.connect import connect
from exporter.spans.delivery import Delivery, Pace
from exporter.spans.receiver import find_receiver
from tests.support import klog
from tests.support.command import eventually
from tests.support.reading import WITH_IDS, read
from tests.support.receiver import Receiver
from tests.support.wrapping import saved

QUICK = Pace(linger_seconds=0, first_retry_seconds=0.002, max_retry_seconds=0.01)


def batch(name="Fine"):
    (found,) = Batcher("", "").batches(read(saved(klog.block(name, 0, 600)), **WITH_IDS))
    return found


def poison_gets(answer):
    return lambda request: answer if b"Poison" in request.SerializeToString() else None


@pytest.fixture(params=["http/protobuf", "grpc"])
def receiver(request):
    with Receiver(request.param) as receiver:
        yield receiver


@pytest.fixture
def delivery(receiver):
    send = connect(find_receiver(receiver.url, receiver.protocol))
    delivery = Delivery(send, receiver.url, QUICK, max_bytes=10 * len(batch().request))
    yield delivery
    delivery.stop()


@pytest.mark.parametrize("answer", ["away", "broken", "unauthenticated"])
def test_spans_outlast_an_outage_which_is_logged_once(receiver, delivery, answer, caplog):
    receiver.answer = lambda _: answer
    delivery.put(batch())
    eventually(lambda: receiver.attempts > 5)
    delivery.put(batch())
    eventually(lambda: receiver.attempts > 25)
    assert not delivery.has_settled(1)

    receiver.answer = lambda _: None

    assert delivery.wait_until_under(1, 20)
    assert (len(receiver.spans()), delivery.health.exported, delivery.health.dropped) == (2, 2, {})
    assert delivery.has_settled(delivery.mark)
    assert [record.levelname for record in caplog.records] == ["WARNING"]


@pytest.mark.parametrize("answer", ["refused", "broken"])
def test_a_batch_that_is_never_taken_is_dropped_and_blocks_no_other(receiver, delivery, answer):
    receiver.answer = poison_gets(answer)
    delivery.put(batch("Poison"))
    eventually(lambda: receiver.attempts)

    for sent in range(1, 6):
        delivery.put(batch())
        eventually(lambda sent=sent: delivery.health.exported == sent)

    assert delivery.wait_until_under(1, 20)
    assert delivery.health.dropped == {"refused": 1}


def test_a_partial_success_is_counted_and_not_retried(receiver, delivery, caplog):
    receiver.answer = lambda _: 1
    delivery.put(batch())

    assert delivery.wait_until_under(1, 20)
    assert (delivery.health.exported, delivery.health.dropped) == (0, {"refused": 1})
    assert (receiver.attempts, "too old" in caplog.text) == (1, True)


def test_a_full_queue_counts_what_it_drops(receiver, delivery, caplog):
    receiver.answer = lambda _: "away"
    for _ in range(25):
        delivery.put(batch())
    assert (delivery.waiting_spans, delivery.health.dropped) == (10, {"queue_full": 15})

    receiver.answer = lambda _: None

    assert delivery.wait_until_under(1, 20)
    assert (len(receiver.spans()), caplog.text.count("the queue is full")) == (10, 1)
