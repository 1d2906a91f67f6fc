package io.kvbridge.transport.tcp;

import static io.kvbridge.transport.tcp.TwoBridges.SOON;
import static io.kvbridge.transport.tcp.TwoBridges.assertSucceeds;
import static io.kvbridge.transport.tcp.TwoBridges.bytes;
import static io.kvbridge.transport.tcp.TwoBridges.filled;
import static io.kvbridge.transport.tcp.TwoBridges.sent;
import static io.kvbridge.transport.tcp.TwoBridges.shuffled;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.kvbridge.Grant;
import io.kvbridge.Lease;
import io.kvbridge.Outcome;
import io.kvbridge.Plane;
import io.kvbridge.Pool;
import io.kvbridge.Settings;
import io.kvbridge.Transfer;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(120)
class CopyShapesTest {
    @ParameterizedTest
    @CsvSource({
        "1, 1, 1, 4194304, 1",
        "3, 257, 5000, 4194304, 1",
        "2, 4096, 900, 4194304, 3",
        "5, 32771, 70, 100003, 2",
        "1, 9000001, 1, 4194304, 1",
        "4, 100, 30, 16, 1"
    })
    void everyByteArrivesWhetherReadOrPushed(int planes, long blockBytes, int blocks, String window, String threads)
            throws IOException {
        Settings settings = Settings.defaults().option("window-bytes", window).option("io-threads", threads);
        try (TwoBridges two = new TwoBridges(settings, planes, blockBytes, 2 * blocks);
                Lease there = filled(shuffled(two.ownerPool, blocks, 1), 1);
                Lease here = shuffled(two.holderPool, blocks, 2)) {
            Grant read = two.owner.grantRead(SOON, there.view());
            Outcome outcome = assertSucceeds(two.holder.read(sent(read), here.view()));
            assertEquals("tcp", outcome.path());
            assertEquals(planes * blockBytes * blocks, outcome.bytes());
            assertEquals(outcome.bytes(), assertSucceeds(read).bytes());
            assertArrayEquals(bytes(there), bytes(here));

            filled(here, 2);
            Grant write = two.owner.grantWrite(SOON, there.view());
            assertSucceeds(two.holder.write(sent(write), here.view()));
            assertEquals("tcp", assertSucceeds(write).path());
            assertArrayEquals(bytes(here), bytes(there));
        }
    }

    @Test
    void aStridedSliceTakesOnlyItsBytes() throws IOException {
        try (TwoBridges two = new TwoBridges();
                Lease there = filled(two.ownerPool.claim(9, 3, 5), 1);
                Lease here = two.holderPool.claim(1, 0);
                Transfer transfer = two.holder.open(sent(two.owner.grantRead(SOON, there.view())), SOON)) {
            transfer.copy(
                    transfer.part(0).blocks(2, 0).planes(3).bytes(64, 32, 256, 16),
                    here.view().planes(1).bytes(1024, 512));
            assertSucceeds(transfer.finish());

            byte[] expected = new byte[4 * 2 * 4096];
            byte[] source = bytes(there);
            for (int block = 0; block < 2; block++) {
                for (int run = 0; run < 16; run++) {
                    int from = (3 * 3 + 2 - 2 * block) * 4096 + 64 + run * 256;
                    System.arraycopy(source, from, expected, (2 + block) * 4096 + 1024 + run * 32, 32);
                }
            }
            assertArrayEquals(expected, bytes(here));
        }
    }

    @Test
    void aListOfBlocksLongerThanAnyBufferGetsThrough() throws IOException {
        int blocks = 200_000;
        try (TwoBridges two = new TwoBridges(Settings.defaults(), 1, 8, blocks);
                Lease there = filled(two.ownerPool.lease(blocks).orElseThrow(), 1);
                Lease here = shuffled(two.holderPool, blocks, 2);
                Transfer transfer = two.holder.open(sent(two.owner.grantRead(SOON, there.view())), SOON)) {
            assertSucceeds(transfer.copy(transfer.part(0).blocks(here.blocks()), here.view()));
            assertEquals(-1, two.ownerPool.block(0, 199_999).mismatch(two.holderPool.block(0, 199_999)));
            assertEquals(-1, two.ownerPool.block(0, 17).mismatch(two.holderPool.block(0, 17)));
        }
    }

    @Test
    void blocksBeyondAndAcrossEachGigabyteOfAPlaneArrive(@org.junit.jupiter.api.io.TempDir Path folder)
            throws IOException {
        long blockBytes = 3 << 20;
        int blocks = 1400;
        int[] chosen = {1399, 341, 682, 683, 1365};
        try (Arena arena = Arena.ofShared();
                FileChannel sparse = FileChannel.open(
                        Files.createFile(folder.resolve("planes")), StandardOpenOption.READ, StandardOpenOption.WRITE);
                TwoBridges two = new TwoBridges()) {
            long planeBytes = blocks * blockBytes;
            MemorySegment both = sparse.map(FileChannel.MapMode.READ_WRITE, 0, 2 * planeBytes, arena);
            Pool source = two.owner.adopt(blocks, List.of(Plane.of(both.asSlice(0, planeBytes), blockBytes)));
            Pool destination = two.holder.adopt(blocks, List.of(Plane.of(both.asSlice(planeBytes), blockBytes)));
            try (Lease there = filled(source.claim(chosen), 1);
                    Lease here = destination.claim(chosen)) {
                assertSucceeds(two.holder.read(sent(two.owner.grantRead(SOON, there.view())), here.view()));
                assertArrayEquals(bytes(there), bytes(here));
            }
        }
    }

    @Test
    void manySmallCopiesInFlightAllArrive() throws IOException {
        try (TwoBridges two = new TwoBridges(Settings.defaults(), 1, 4096, 3000);
                Lease there = filled(shuffled(two.ownerPool, 3000, 1), 1);
                Lease here = shuffled(two.holderPool, 3000, 2);
                Transfer transfer = two.holder.open(sent(two.owner.grantRead(SOON, there.view())), SOON)) {
            for (int block = 0; block < 3000; block++) {
                transfer.copy(transfer.part(0).blocks(block), here.view().blocks(block));
            }
            assertSucceeds(transfer.finish());
            assertArrayEquals(bytes(there), bytes(here));
        }
    }
}
