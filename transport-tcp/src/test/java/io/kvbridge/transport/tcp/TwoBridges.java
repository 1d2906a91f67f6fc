package io.kvbridge.transport.tcp;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import io.kvbridge.Grant;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Pool;
import io.kvbridge.Reason;
import io.kvbridge.Settings;
import io.kvbridge.Ticket;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

/** An owner and a holder in this process, over loopback, with a pool each. */
final class TwoBridges implements AutoCloseable {
    static final Options SOON = Options.within(Duration.ofSeconds(60));

    final Bridge owner;
    final Bridge holder;
    final Pool ownerPool;
    final Pool holderPool;

    TwoBridges(Settings settings, int planes, long blockBytes, int blocks) throws IOException {
        owner = Bridge.start(settings.listen("127.0.0.1:0"));
        holder = Bridge.start(settings);
        ownerPool = owner.allocate(planes, blockBytes, blocks);
        holderPool = holder.allocate(planes, blockBytes, blocks);
    }

    TwoBridges() throws IOException {
        this(Settings.defaults(), 4, 4096, 64);
    }

    static Lease shuffled(Pool pool, int blocks, long seed) {
        List<Integer> ids =
                new ArrayList<>(IntStream.range(0, pool.blockCount()).boxed().toList());
        Collections.shuffle(ids, new Random(seed));
        return pool.claim(ids.stream().limit(blocks).mapToInt(id -> id).toArray());
    }

    static Lease filled(Lease lease, long seed) {
        Random random = new Random(seed);
        for (int plane = 0; plane < lease.pool().planes().size(); plane++) {
            for (int block : lease.blocks()) {
                MemorySegment memory = lease.pool().block(plane, block);
                byte[] bytes = new byte[(int) memory.byteSize()];
                random.nextBytes(bytes);
                memory.copyFrom(MemorySegment.ofArray(bytes));
            }
        }
        return lease;
    }

    /** The lease's bytes, plane by plane and block by block. */
    static byte[] bytes(Lease lease) {
        var out = new ByteArrayOutputStream();
        for (int plane = 0; plane < lease.pool().planes().size(); plane++) {
            for (int block : lease.blocks()) {
                out.writeBytes(lease.pool().block(plane, block).toArray(ValueLayout.JAVA_BYTE));
            }
        }
        return out.toByteArray();
    }

    static Ticket sent(Grant grant) {
        return Ticket.decode(grant.ticket().encode());
    }

    static Outcome assertEnds(Reason reason, Operation operation) {
        Outcome outcome = operation.await();
        assertEquals(reason, outcome.reason(), outcome::toString);
        return outcome;
    }

    static Outcome assertSucceeds(Operation operation) {
        return assertEnds(Reason.NONE, operation);
    }

    @Override
    public void close() {
        holder.close();
        owner.close();
        assertTrue(owner.healthy() && holder.healthy());
        assertEquals(0, ownerPool.heldBlocks() + holderPool.heldBlocks());
    }
}
