package io.kvbridge.transport.nixl.internal;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.conformance.ChildJvm;
import io.kvbridge.conformance.JvmCommand;
import io.kvbridge.spi.Memory;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

/**
 * What NIXL does with no guard of ours, asked alike of the real library and of its double. These are the negative
 * controls: each shows the fault that a guard exists for.
 */
@Timeout(120)
abstract class NixlFacts {
    private static final int BYTES = 64 << 10;
    private static final String SOURCE = "source";

    private final MemorySegment destination = Arena.ofAuto().allocate(BYTES);
    private final Regions regions =
            new Regions(MemoryLocation.HOST, List.of(new Memory.Span(destination.address(), BYTES)));
    private Path library;
    private PlainProcess source;
    private Agent agent;

    abstract Path library() throws IOException;

    /** Keeps reads from this source from making headway. */
    abstract void stall(PlainProcess source) throws IOException;

    abstract void resume(PlainProcess source) throws IOException;

    @BeforeEach
    void connect() throws Exception {
        library = library();
        source = new PlainProcess(library, SOURCE, RealNixl.PLAIN_OVER_TCP);
        agent = newAgent();
        agent.register(regions);
        agent.load(SOURCE, source.metadata());
        finish(post(source.address()));
        destination.fill((byte) 0);
    }

    @AfterEach
    void disconnect() throws IOException {
        if (agent != null) {
            agent.close();
            source.close();
        }
    }

    @Test
    void aReleasedAndDeregisteredReadStillWrites() throws Exception {
        stall(source);
        post(source.address()).release();
        agent.deregister(regions);
        assertArrayEquals(new byte[BYTES], destination.toArray(JAVA_BYTE));
        resume(source);
        Eventually.holds(() -> {
            Notifications.collect(agent, new ArrayDeque<>());
            return Arrays.equals(PlainProcess.expected(0, 0, BYTES), destination.toArray(JAVA_BYTE));
        });
    }

    @Test
    void aDestroyedAgentWritesNothing() throws Exception {
        stall(source);
        post(source.address()).release();
        agent.close();
        resume(source);
        // A whole read by a new agent takes longer than the abandoned one would have needed.
        try (PlainProcess other = new PlainProcess(library, SOURCE, RealNixl.PLAIN_OVER_TCP)) {
            agent = newAgent();
            agent.load(SOURCE, other.metadata());
            assertArrayEquals(new byte[BYTES], destination.toArray(JAVA_BYTE));
            agent.register(regions);
            finish(post(other.address()));
        }
    }

    @Test
    void aLateReadOfReusedBlocksSucceedsWithTheWrongData() throws Exception {
        ReadRequest request = request(source.address());
        source.ask("fill 7");
        var _ = request.post();
        finish(request);
        assertArrayEquals(PlainProcess.expected(7, 0, BYTES), destination.toArray(JAVA_BYTE));
    }

    @Test
    void overSharedMemoryAFailedRangeBeforeTheLastIsReportedAsSuccess() throws Exception {
        disconnect();
        source = new PlainProcess(library, SOURCE, RealNixl.PLAIN_OVER_SHARED_MEMORY);
        agent = Agent.create(Agent.freshName(), Backend.choose(NixlOptions.parse(Map.of()), null), false);
        agent.register(regions);
        agent.load(SOURCE, source.metadata());
        finish(post(source.address()));
        destination.fill((byte) 0);
        source.ask("hide 0");
        try (DescriptorList from = new DescriptorList(MemoryLocation.HOST);
                DescriptorList to = new DescriptorList(MemoryLocation.HOST)) {
            for (int offset = 0; offset < BYTES; offset += 4096) {
                from.add(source.address() + offset, 4096);
                to.add(destination.address() + offset, 4096);
            }
            ReadRequest request = ReadRequest.ofRanges(agent, SOURCE, from, to);
            var _ = request.post();
            finish(request);
        }
        assertArrayEquals(new byte[4096], destination.asSlice(0, 4096).toArray(JAVA_BYTE));
    }

    @Test
    void eachMisuseIsAnErrorAndNoCrash() throws Exception {
        assertRefused(() -> request(source.address() + PlainProcess.BYTES - 1));
        assertRefused(() -> agent.unload("nobody"));
        assertRefused(() -> Notifications.send(agent, "nobody", new byte[1]));
        assertRefused(() -> agent.load(SOURCE, new byte[100]));
        source.close();
        ReadRequest request = request(source.address());
        assertRefused(() -> {
            var _ = request.post();
            Eventually.holds(request::poll);
        });
        request.release();
    }

    @Test
    void aRestartedPeerLoadsOnlyOnceTheOldOneIsDropped() throws Exception {
        try (PlainProcess restarted = new PlainProcess(library, SOURCE, RealNixl.PLAIN_OVER_TCP)) {
            assertRefused(() -> agent.load(SOURCE, restarted.metadata()));
            agent.unload(SOURCE);
            agent.load(SOURCE, restarted.metadata());
            finish(post(restarted.address()));
        }
    }

    @Test
    void metadataThatIsCutShortRuinsItsNameForThatAgent() {
        byte[] whole = source.metadata();
        assertRefused(() -> agent.load(SOURCE, Arrays.copyOf(whole, whole.length - 10)));
        assertRefused(() -> agent.load(SOURCE, whole));
    }

    @Test
    void aPreparedListThatOutlivesAReloadEndsTheProcess(@TempDir Path scratch) throws Exception {
        assertEquals(0, staleListExit(scratch, "keep"));
        assertNotEquals(0, staleListExit(scratch, "reload"));
    }

    private int staleListExit(Path scratch, String mode) throws Exception {
        // Freed memory is overwritten, so that using it does not go unnoticed by luck.
        ProcessBuilder builder = JvmCommand.of(StaleList.class)
                .flags(List.of(
                        "-XX:-CreateCoredumpOnCrash", "-XX:+SuppressFatalErrorMessage", "-XX:TieredStopAtLevel=1"))
                .environment(Map.of("GLIBC_TUNABLES", "glibc.malloc.perturb=165:glibc.malloc.tcache_count=0"))
                .arguments(List.of(
                        mode, Long.toString(source.address()), HexFormat.of().formatHex(source.metadata())))
                .builder()
                .directory(scratch.toFile());
        try (ChildJvm child = ChildJvm.start(builder)) {
            return child.process().waitFor();
        }
    }

    /** Reads through a prepared list, after a reload of the source's metadata if asked. */
    static final class StaleList {
        private StaleList() {}

        public static void main(String[] arguments) throws Exception {
            NixlLibrary.load(null);
            byte[] metadata = HexFormat.of().parseHex(arguments[2]);
            MemorySegment block = Arena.global().allocate(BYTES);
            MemorySegment ids = Arena.global().allocate(ValueLayout.JAVA_INT);
            Agent agent = newAgent();
            agent.register(new Regions(MemoryLocation.HOST, List.of(new Memory.Span(block.address(), BYTES))));
            agent.load(SOURCE, metadata);
            MemorySegment from = prepare(agent, SOURCE, Long.parseLong(arguments[1]));
            MemorySegment to = prepare(agent, PreparedLists.LOCAL, block.address());
            if (arguments[0].equals("reload")) {
                agent.unload(SOURCE);
                // The new metadata must not take the place in memory of the old.
                agent.register(new Regions(MemoryLocation.HOST, List.of(new Memory.Span(ids.address(), 4))));
                agent.load(SOURCE, metadata);
                agent.unload(SOURCE);
                agent.load(SOURCE, metadata);
            }
            ReadRequest request = ReadRequest.ofBlocks(agent, from, ids, to, ids);
            var _ = request.post();
            finish(request);
            agent.close();
        }

        private static MemorySegment prepare(Agent agent, String owner, long address) throws IOException {
            PreparedLists lists = new PreparedLists(agent, owner, MemoryLocation.HOST, 1);
            Memory.Area plane = new Memory.Area(address, BYTES, BYTES, null);
            assertNull(lists.use(plane, 1));
            return lists.use(plane, 1);
        }
    }

    private static Agent newAgent() throws IOException {
        return Agent.create(Agent.freshName(), Backend.choose(NixlOptions.parse(RealNixl.OVER_TCP), null), false);
    }

    private ReadRequest request(long address) throws IOException {
        try (DescriptorList from = new DescriptorList(MemoryLocation.HOST);
                DescriptorList to = new DescriptorList(MemoryLocation.HOST)) {
            from.add(address, BYTES);
            to.add(destination.address(), BYTES);
            return ReadRequest.ofRanges(agent, SOURCE, from, to);
        }
    }

    private ReadRequest post(long address) throws IOException {
        ReadRequest request = request(address);
        var _ = request.post();
        return request;
    }

    private static void finish(ReadRequest request) throws Exception {
        Eventually.holds(request::poll);
        request.release();
    }

    private static void assertRefused(Executable call) {
        String message = assertThrows(IOException.class, call).getMessage();
        // 1.4.0 gives -2 for all of them, and later releases tell some apart.
        assertTrue(message.contains("(status -"), message);
    }
}
