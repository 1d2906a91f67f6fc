import asyncio
import gc
import logging
import math
import pickle
import queue
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import BLOCK_BYTES, PATIENCE_SECONDS, contents, eventually, filled

import kvbridge as kb


@pytest.mark.parametrize("path", ["tcp", "local"])
def test_a_read_brings_every_byte(owner: kb.Bridge, reader: kb.Bridge, path: str) -> None:
    source, destination = filled(owner, 1), filled(reader, 2)
    grant = owner.grant_read(source.view)

    outcome = reader.read(grant.ticket.encode(), destination.view, require_path=path, note="größe").result()

    assert contents(destination) == contents(source)
    assert (outcome.reason, outcome.bytes, outcome.path.split("/")[0]) == ("NONE", 8 * BLOCK_BYTES, path)
    assert grant.notes.wait() == ["größe"]
    [series] = [series for series in reader.statistics() if series.operation == "read-transfer"]
    assert (series.peer, series.count, series.bytes) == (owner.address, 1, 8 * BLOCK_BYTES)
    assert series.histogram[100.0] == 1


def test_a_write_fills_a_grant_from_a_pickled_ticket(owner: kb.Bridge, reader: kb.Bridge) -> None:
    destination, source = filled(owner, 1), filled(reader, 2)
    grant = owner.grant_write(destination.view)
    ticket = pickle.loads(pickle.dumps(grant.ticket))
    assert (ticket.address, ticket.writable, ticket.part_count) == (owner.address, True, 1)
    assert ticket.encode() not in f"{ticket} {ticket!r}"

    reader.write(ticket, source.view)

    grant.result()
    assert contents(destination) == contents(source)


def test_a_transfer_moves_only_the_slices_that_it_names(owner: kb.Bridge, reader: kb.Bridge) -> None:
    source, destination = filled(owner, 1), filled(reader, 2)
    expected, granted = contents(destination), contents(source)
    for to, taken in ((1, 3), (2, 0)):
        block = granted[1][taken]
        expected[0][to] = block[8:12] + block[108:112] + expected[0][to][8:]

    with reader.open(owner.grant_read(source.view).ticket) as transfer:
        part = transfer.part(0).blocks([3, 0]).planes([1]).bytes(8, 4, stride=100, count=2)
        transfer.copy(part, destination.view.blocks(range(1, 3)).planes(range(1)).bytes(0, 8))
        transfer.finish()

    assert transfer.poll().succeeded
    assert (part.block_count, part.block_bytes, part.total_bytes) == (2, (8,), 16)
    assert contents(destination) == expected


def test_a_local_copy_waits_for_its_gate(reader: kb.Bridge) -> None:
    source, destination = filled(reader, 1), filled(reader, 2)
    computed = threading.Event()
    copy = reader.copy(source.view.after(kb.Gate.after(computed.wait)), destination.view)
    with pytest.raises(TimeoutError):
        copy.wait(0.06)
    assert copy.poll() is None

    source.pool.block(0, 0)[:4] = b"late"
    computed.set()

    copy.result()
    assert contents(destination) == contents(source)


def test_a_gate_whose_work_raises_fails_the_copy(reader: kb.Bridge) -> None:
    copy = reader.copy(filled(reader, 1).view.after(kb.Gate.after(lambda: 1 / 0)), filled(reader, 2).view)

    with pytest.raises(kb.OperationError, match=r"GATE_FAILED.*ZeroDivisionError") as raised:
        copy.result()
    assert pickle.loads(pickle.dumps(raised.value)).outcome == copy.wait() == copy.verdict.wait()


def test_a_failed_outcome_cannot_pass_for_true(owner: kb.Bridge, reader: kb.Bridge) -> None:
    grant = owner.grant_read(filled(owner, 1).view, layout="one")
    outcome = reader.read(grant.ticket, filled(reader, 2).view, layout="another").wait()

    assert outcome.reason == "LAYOUT_MISMATCH"
    with pytest.raises(TypeError, match="succeeded"):
        bool(outcome)


def test_blocks_stay_held_until_the_grant_has_settled(owner: kb.Bridge) -> None:
    pool = owner.allocate(1, 64, 4)
    with pool.lease(4) as lease:
        grant = owner.grant_write(lease.view)
    assert (pool.held_blocks, pool.lease(1), lease.released.done()) == (4, None, False)
    with pytest.raises(kb.ConflictError):
        pool.claim([0])

    with grant:
        pass

    assert grant.poll().reason == "CANCELLED"
    lease.released.wait()
    assert pool.held_blocks == 0


def test_a_drain_waits_for_an_unsettled_write_and_cancels_nothing(reader: kb.Bridge) -> None:
    gate, destination = kb.Gate(), filled(reader, 2)
    copy = reader.copy(filled(reader, 1).view.after(gate).blocks([0]), destination.view.blocks([1]))
    assert not reader.drain(0.01)
    assert [destination.pool.being_written(block) for block in range(2)] == [False, True]

    gate.open()
    assert reader.drain(math.inf)
    assert copy.poll().succeeded
    assert not destination.pool.being_written(1)


def test_dropping_an_operation_does_not_cancel_it(owner: kb.Bridge, reader: kb.Bridge) -> None:
    ticket = owner.grant_read(filled(owner, 1).view).ticket
    gc.collect()
    assert reader.read(ticket, filled(reader, 2).view).wait().succeeded


def test_many_threads_share_a_bridge(owner: kb.Bridge, reader: kb.Bridge) -> None:
    def arrives(seed: int) -> bool:
        source, destination = filled(owner, seed), filled(reader, 0)
        reader.read(owner.grant_read(source.view).ticket, destination.view).result()
        return contents(source) == contents(destination)

    with ThreadPoolExecutor(8) as threads:
        assert all(threads.map(arrives, range(1, 65)))


def test_await_lets_other_tasks_run(owner: kb.Bridge, reader: kb.Bridge) -> None:
    source, destination = filled(owner, 1), filled(reader, 2)

    async def main() -> None:
        gate = kb.Gate()
        async with owner.grant_read(source.view.after(gate)) as grant:
            asyncio.get_running_loop().call_soon(gate.open)
            assert (await reader.read(grant.ticket, destination.view)).succeeded
            assert contents(destination) == contents(source)
            assert await grant.notes == []
        with pytest.raises(kb.OperationError, match="STALE_TICKET"):
            await reader.read(grant.ticket, destination.view)

    asyncio.run(main())


def test_cancelling_a_task_cancels_its_operation(reader: kb.Bridge) -> None:
    async def main() -> None:
        copy = reader.copy(filled(reader, 1).view.after(kb.Gate()), filled(reader, 2).view)
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(copy, 0.01)
        assert copy.poll().reason == "CANCELLED"

    asyncio.run(main())


@pytest.mark.parametrize("in_block", [False, True])
def test_a_cancelled_task_ends_only_once_its_operation_has_settled(in_block: bool) -> None:
    async def use(operation: kb.Operation) -> None:
        if not in_block:
            await operation
        async with operation:
            await asyncio.Event().wait()

    async def main(bridge: kb.Bridge) -> None:
        lease = filled(bridge, 1)
        with lease.writing():  # The pool cannot retire until this ends.
            retirement = lease.pool.retire()
            task = asyncio.create_task(use(retirement))
            for _ in range(2):
                await asyncio.sleep(0)
                task.cancel()
            assert not (await asyncio.wait([task], timeout=0.05))[0]
        with pytest.raises(asyncio.CancelledError):
            await task
        assert retirement.poll() is not None

    with kb.Bridge(grace=PATIENCE_SECONDS, drain_timeout=PATIENCE_SECONDS) as bridge:
        asyncio.run(main(bridge))


def test_quarantine_raises_logs_and_calls_the_hook(caplog: pytest.LogCaptureFixture) -> None:
    heard: queue.Queue[str] = queue.Queue()
    memory = bytearray(128)
    with kb.Bridge(drain_timeout=0.05, grace=0.01, on_quarantine=heard.put) as bridge:
        pool = bridge.adopt([memory], block_bytes=64)
        writing = pool.claim([0]).writing()
        retirement = pool.retire()

        with pytest.raises(kb.QuarantinedError):
            retirement.wait()
        assert heard.get(timeout=PATIENCE_SECONDS)
        assert not bridge.healthy
        eventually(lambda: any(r.levelno >= logging.WARNING and r.name.startswith("kvbridge.") for r in caplog.records))
        with pytest.raises(BufferError):
            memory.clear()

        writing.close()
        eventually(lambda: retirement.poll() is not None)
        memory.clear()


def test_availability_names_the_paths() -> None:
    assert ("tcp", True) in [(found.name, found.available) for found in kb.availability(paths="tcp")]
