package io.kvbridge.transport.tcp;

import static io.kvbridge.transport.tcp.TwoBridges.SOON;
import static io.kvbridge.transport.tcp.TwoBridges.assertEnds;
import static io.kvbridge.transport.tcp.TwoBridges.assertSucceeds;
import static io.kvbridge.transport.tcp.TwoBridges.bytes;
import static io.kvbridge.transport.tcp.TwoBridges.filled;
import static io.kvbridge.transport.tcp.TwoBridges.sent;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import io.kvbridge.ConflictException;
import io.kvbridge.Grant;
import io.kvbridge.Lease;
import io.kvbridge.Outcome;
import io.kvbridge.Plane;
import io.kvbridge.Pool;
import io.kvbridge.Reason;
import io.kvbridge.Request;
import io.kvbridge.Settings;
import io.kvbridge.Ticket;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(120)
class PoolsAndAddressesTest {
    @Test
    void interleavedPlanesOfDifferentLengthsAreAdoptedAndCopied() throws IOException {
        try (Arena arena = Arena.ofShared();
                TwoBridges two = new TwoBridges()) {
            Function<Bridge, Pool> adopt = bridge -> {
                MemorySegment cache = arena.allocate(8 * 1100);
                return bridge.adopt(8, List.of(Plane.of(cache, 1024, 1100), Plane.of(cache.asSlice(1024), 76, 1100)));
            };
            try (Lease there = filled(adopt.apply(two.owner).claim(7, 0, 1), 1);
                    Lease here = adopt.apply(two.holder).claim(2, 3, 7)) {
                assertSucceeds(two.holder.read(sent(two.owner.grantRead(SOON, there.view())), here.view()));
                assertArrayEquals(bytes(there), bytes(here));
            }
        }
    }

    @Test
    void memoryThatIsShortConfinedOrAlreadyInAPoolIsRefused() throws IOException {
        try (Arena shared = Arena.ofShared();
                Arena confined = Arena.ofConfined();
                Bridge bridge = Bridge.start(Settings.defaults())) {
            MemorySegment memory = shared.allocate(1024);
            assertThrows(IllegalArgumentException.class, () -> Plane.of(confined.allocate(64), 64));
            assertThrows(IllegalArgumentException.class, () -> Plane.of(MemorySegment.ofArray(new byte[64]), 64));
            assertThrows(IllegalArgumentException.class, () -> bridge.adopt(17, List.of(Plane.of(memory, 64))));
            List<Plane> crossing = List.of(Plane.of(memory, 65, 128), Plane.of(memory.asSlice(64), 64, 128));
            assertThrows(IllegalArgumentException.class, () -> bridge.adopt(4, crossing));

            Pool pool = bridge.adopt(16, List.of(Plane.of(memory, 64)));
            List<Plane> again = List.of(Plane.of(memory.asSlice(512), 64));
            assertThrows(IllegalArgumentException.class, () -> bridge.adopt(1, again));
            assertSucceeds(pool.retire());
            assertEquals(1, bridge.adopt(1, again).blockCount());
        }
    }

    @Test
    void memoryFreedUnderACopyFailsItAndSparesTheProcess() throws IOException {
        try (TwoBridges two = new TwoBridges();
                Lease here = two.holderPool.claim(0)) {
            Lease there;
            try (Arena arena = Arena.ofShared()) {
                there = two.owner
                        .adopt(1, List.of(Plane.of(arena.allocate(4096), 4096)))
                        .claim(0);
            }
            Grant grant = two.owner.grantRead(SOON, there.view());
            assertFalse(
                    two.holder.read(sent(grant), here.view().planes(0)).await().succeeded());
            assertFalse(grant.await().succeeded());
        }
    }

    @Test
    void aLocalCopyMovesBetweenPoolsUnderTheOverlapRule() throws IOException {
        try (TwoBridges two = new TwoBridges();
                Lease from = filled(two.ownerPool.claim(1, 9), 1);
                Lease to = two.owner.allocate(4, 4096, 2).claim(1, 0)) {
            assertThrows(
                    ConflictException.class,
                    () -> two.owner.copy(SOON, from.view(), from.view().blocks(1, 0)));
            assertEquals(
                    "host",
                    assertSucceeds(two.owner.copy(SOON, from.view(), to.view())).path());
            assertArrayEquals(bytes(from), bytes(to));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"127.0.0.1:0", "localhost:0", "[::1]:0"})
    void aPeerIsReachedByIpv4Ipv6OrName(String address) throws IOException {
        org.junit.jupiter.api.Assumptions.assumeTrue(
                !address.startsWith("[") || NetworkInterface.getByInetAddress(InetAddress.ofLiteral("::1")) != null);
        try (Bridge owner = Bridge.start(Settings.defaults().listen(address));
                Bridge holder = Bridge.start(Settings.defaults());
                Lease there = filled(owner.allocate(1, 100_000, 1).claim(0), 1);
                Lease here = holder.allocate(1, 100_000, 1).claim(0)) {
            Ticket ticket = sent(owner.grantRead(SOON, there.view()));
            assertTrue(ticket.address().startsWith(address.substring(0, address.length() - 1)));
            assertSucceeds(holder.read(ticket, here.view()));
            assertArrayEquals(bytes(there), bytes(here));
        }
    }

    @Test
    void aHandlerAnswersARequestOrRefusesIt() throws IOException {
        Settings answering =
                Settings.defaults().listen("127.0.0.1:0").onRequest(text -> "" + Integer.parseInt(text) * 2);
        try (Bridge owner = Bridge.start(answering);
                Bridge holder = Bridge.start(Settings.defaults())) {
            Request request = holder.request(owner.address().orElseThrow(), "21", SOON);
            assertSucceeds(request);
            assertEquals(Optional.of("42"), request.reply());
            Outcome refused =
                    assertEnds(Reason.REFUSED, holder.request(owner.address().orElseThrow(), "a\nb", SOON));
            assertTrue(refused.detail().contains("a b"), refused::detail);
        }
    }

    @Test
    void settingsThatCannotWorkAreRefusedByName() {
        Settings settings = Settings.defaults();
        assertTrue(refusal(settings.listen("0.0.0.0:0")).contains("secret"));
        assertTrue(refusal(settings.option("window-byte", "1")).contains("window-bytes"));
        assertTrue(refusal(settings.option("io-threads", "many")).contains("io-threads"));
        assertTrue(refusal(settings.paths("tpc")).contains("only tpc, but the paths installed are [tcp]"));
        assertTrue(refusal(settings.secret("hunter2").withoutSecret()).contains("choose one"));
        assertFalse(settings.secret("hunter2").toString().contains("hunter2"));
    }

    private static String refusal(Settings settings) {
        return assertThrows(IllegalArgumentException.class, () -> Bridge.start(settings))
                .getMessage();
    }
}
