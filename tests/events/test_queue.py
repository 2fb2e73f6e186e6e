import pytest

from des_sim.events.kernel import Kernel
from des_sim.events.queue import Queue
from events.stubs import Script


def transfer(count, *, capacity, writer_start=0, reader_start=0):
    """Return the queue, the cycle at which each put ended, and each item with its cycle."""
    kernel = Kernel()
    queue = Queue(kernel, "queue", capacity)
    puts, gets = [], []

    def write(me):
        yield me.busy(writer_start)
        for item in range(count):
            yield queue.put(item)
            puts.append(me.cycle)

    def read(me):
        yield me.busy(reader_start)
        for _ in range(count):
            gets.append(((yield queue.get()), me.cycle))
            yield me.busy(1)

    Script(kernel, "writer", write)
    kernel.run(Script(kernel, "reader", read))
    return queue, puts, gets


def test_items_leave_in_the_order_they_came():
    _, _, gets = transfer(9, capacity=2)
    assert [item for item, _ in gets] == list(range(9))


def test_only_the_puts_beyond_the_capacity_wait_for_the_reader():
    _, puts, _ = transfer(5, capacity=3, reader_start=10)
    assert puts == [0, 0, 0, 10, 11]


def test_a_reader_waits_for_the_writer():
    _, _, gets = transfer(2, capacity=2, writer_start=7, reader_start=3)
    assert gets == [(0, 7), (1, 8)]


def test_a_queue_without_room_is_refused():
    with pytest.raises(ValueError, match="at least one item"):
        Queue(Kernel(), "queue", 0)
