package io.kvbridge.transport.rdma.guest;

import io.kvbridge.Bridge;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Pool;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;

/** A read of one prompt into a block that starts as zero. */
final class Read implements AutoCloseable {
    final MemorySegment block;
    final Operation operation;

    private final Prompt prompt;
    private final Lease lease;

    Read(Bridge reader, Pool pool, int blockId, Source.Granted granted, Options options) {
        prompt = granted.prompt();
        lease = pool.claim(blockId);
        block = pool.block(0, blockId).fill((byte) 0);
        operation = reader.read(granted.ticket(), options, lease.view());
    }

    /** Returns whether it is in mid-copy: some bytes have landed, and it has no verdict. */
    boolean awaitFirstBytes() {
        CompletableFuture<Outcome> verdict = operation.verdict().toCompletableFuture();
        while (!verdict.isDone() && !Prompt.hasBegun(block)) {
            LockSupport.parkNanos(2_000_000);
        }
        return !verdict.isDone();
    }

    /** Waits until it has settled, and checks that it is no false success. */
    Outcome await() {
        Outcome outcome = operation.await();
        Guest.check(!outcome.succeeded() || prompt.isIn(block), "FALSE SUCCESS of prompt " + prompt.number());
        return outcome;
    }

    Outcome awaitSuccess() {
        Outcome outcome = await();
        Guest.check(outcome.succeeded(), "the read failed: " + outcome);
        return outcome;
    }

    @Override
    public void close() {
        lease.close();
    }
}
