package io.kvbridge.transport.tcp;

import static io.kvbridge.transport.tcp.TwoBridges.SOON;
import static io.kvbridge.transport.tcp.TwoBridges.assertEnds;
import static io.kvbridge.transport.tcp.TwoBridges.assertSucceeds;
import static io.kvbridge.transport.tcp.TwoBridges.bytes;
import static io.kvbridge.transport.tcp.TwoBridges.filled;
import static io.kvbridge.transport.tcp.TwoBridges.sent;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.ConflictException;
import io.kvbridge.Gate;
import io.kvbridge.Grant;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Outcome;
import io.kvbridge.Reason;
import io.kvbridge.Ticket;
import io.kvbridge.Transfer;
import io.kvbridge.View;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class GrantsTest {
    @Test
    void aReadGrantServesAsManyReadersAsItNamesAndNoMore() throws Exception {
        try (TwoBridges two = new TwoBridges();
                Lease there = two.ownerPool.claim(1);
                Lease here = two.holderPool.claim(2)) {
            Grant grant = two.owner.grantRead(SOON.readers(2), there.view());
            assertSucceeds(two.holder.read(sent(grant), SOON.note("first"), here.view()));
            assertTrue(grant.poll().isEmpty());
            Transfer second = two.holder.open(sent(grant), SOON);
            assertEnds(Reason.STALE_TICKET, two.holder.read(sent(grant), here.view()));
            assertSucceeds(second.finish("second"));
            assertSucceeds(grant);
            assertEquals(
                    List.of("first", "second"),
                    grant.notes().toCompletableFuture().get());
        }
    }

    @Test
    void aReusableGrantOutlivesAReaderThatGivesUp() throws IOException {
        try (TwoBridges two = new TwoBridges();
                Lease there = two.ownerPool.claim(1);
                Lease here = two.holderPool.claim(2)) {
            Grant grant = two.owner.grantRead(SOON.reusable(), there.view());
            two.holder.open(sent(grant), SOON).close();
            assertSucceeds(two.holder.read(sent(grant), here.view()));
            grant.cancel();
            assertEnds(Reason.CANCELLED, grant);
            assertEnds(Reason.STALE_TICKET, two.holder.read(sent(grant), here.view()));
        }
    }

    @Test
    void aWriteGrantSucceedsWhenFullAndItsNoteMayComeLater() throws Exception {
        try (TwoBridges two = new TwoBridges();
                Lease there = two.ownerPool.claim(1, 5);
                Lease here = filled(two.holderPool.claim(2, 0), 1)) {
            Grant grant = two.owner.grantWrite(SOON, there.view());
            Transfer writer = two.holder.open(sent(grant), SOON);
            assertSucceeds(writer.copy(here.view().bytes(0, 100), writer.part(0).bytes(0, 100)));
            assertTrue(grant.poll().isEmpty());
            assertSucceeds(
                    writer.copy(here.view().bytes(100, 3996), writer.part(0).bytes(100, 3996)));
            assertSucceeds(grant);
            assertArrayEquals(bytes(here), bytes(there));
            assertSucceeds(writer.finish("token 42"));
            assertEquals(
                    List.of("token 42"), grant.notes().toCompletableFuture().get());
        }
    }

    @Test
    void aFilledByteIsNeverWrittenAgain() throws IOException {
        try (TwoBridges two = new TwoBridges();
                Lease there = two.ownerPool.claim(1, 5);
                Lease here = filled(two.holderPool.claim(2, 0), 1);
                Transfer writer = two.holder.open(sent(two.owner.grantWrite(SOON, there.view())), SOON)) {
            assertSucceeds(writer.copy(here.view().blocks(0), writer.part(0).blocks(0)));
            byte[] before = bytes(there);
            assertEnds(
                    Reason.CONFLICT,
                    writer.copy(here.view().blocks(1), writer.part(0).blocks(0)));
            assertArrayEquals(before, bytes(there));
        }
    }

    @Test
    void layoutsThatDifferFailBothSidesBeforeAByteMoves() throws IOException {
        try (TwoBridges two = new TwoBridges();
                Lease there = filled(two.ownerPool.claim(1), 1);
                Lease here = two.holderPool.claim(2)) {
            Grant grant = two.owner.grantRead(SOON.layout("HND"), there.view());
            assertEnds(Reason.LAYOUT_MISMATCH, two.holder.read(sent(grant), SOON.layout("NHD"), here.view()));
            assertEnds(Reason.LAYOUT_MISMATCH, grant);
            assertArrayEquals(new byte[4 * 4096], bytes(here));
        }
    }

    @Test
    void aGatedViewWaitsForTheWriteThatItsEngineDeclared() throws IOException {
        try (TwoBridges two = new TwoBridges();
                Lease there = two.ownerPool.claim(1, 2);
                Lease here = two.holderPool.claim(3, 4)) {
            Lease.Writing computing = there.writing(there.view().blocks(1));
            assertThrows(ConflictException.class, () -> two.owner.grantRead(SOON, there.view()));
            Gate open = Gate.of(CompletableFuture.completedFuture(true));
            Grant grant = two.owner.grantRead(
                    SOON, there.view().blocks(1).after(open), there.view().blocks(0));
            try (Transfer transfer = two.holder.open(sent(grant), SOON)) {
                Operation gated = transfer.copy(transfer.part(0), here.view().blocks(1));
                assertSucceeds(transfer.copy(transfer.part(1), here.view().blocks(0)));
                assertTrue(gated.poll().isEmpty());
                two.ownerPool.block(3, 2).fill((byte) 7);
                computing.close();
                assertSucceeds(transfer.finish());
                assertArrayEquals(bytes(there), bytes(here));
            }
        }
    }

    @Test
    void aRefusedViewLeavesTheGrantUnusedAndNothingHeld() throws IOException {
        try (TwoBridges two = new TwoBridges();
                Lease there = two.ownerPool.claim(1, 2);
                Lease here = two.holderPool.claim(3, 4)) {
            Ticket ticket = sent(two.owner.grantRead(
                    SOON, there.view().blocks(0), there.view().blocks(1)));
            View first = here.view().blocks(0);
            assertThrows(ConflictException.class, () -> two.holder.read(ticket, first, first));
            assertThrows(IllegalArgumentException.class, () -> two.holder.read(ticket, first, here.view()));
            assertThrows(IllegalArgumentException.class, () -> two.holder.write(ticket, first, first));
            assertSucceeds(two.holder.read(ticket, first, here.view().blocks(1)));
        }
    }

    @Test
    void aPathThatIsRequiredButMissingIsNamed() throws IOException {
        try (TwoBridges two = new TwoBridges();
                Lease there = two.ownerPool.claim(1);
                Lease here = two.holderPool.claim(2)) {
            Grant grant = two.owner.grantRead(SOON, there.view());
            Outcome outcome =
                    assertEnds(Reason.NO_PATH, two.holder.read(sent(grant), SOON.requirePath("rdma"), here.view()));
            assertTrue(outcome.detail().contains("rdma"), outcome::detail);
            assertEnds(Reason.NO_PATH, grant);
        }
    }
}
