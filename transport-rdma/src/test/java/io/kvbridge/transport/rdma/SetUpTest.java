package io.kvbridge.transport.rdma;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.UnavailableException;
import io.kvbridge.spi.Puller;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.file.Files;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Discovery and registration. On the verbs double, so all of it is simulated. */
final class SetUpTest extends OnTheDouble {
    @Test
    void theDescriptionSaysWhatWasChosenAndWhatWasNot() throws IOException {
        VerbsDouble.set("devices", 3);
        VerbsDouble.set("down", 0b010);
        Files.createDirectories(sysfs.resolve("class/infiniband/double0/device"));
        Files.createSymbolicLink(
                sysfs.resolve("class/infiniband/double0/device/driver"),
                Files.createDirectory(sysfs.resolve("mlx5_core")));

        Puller puller = start("devices=double0:1, double1", "mtu=1024");

        assertEquals(
                "double0:1 (driver mlx5_core, InfiniBand, 400 Gb/s, MTU 1024, LID 1, GID 0 fe80:0:0:0:0:0:0:1);"
                        + " not used: double1:1 is down, double2 is not asked for",
                puller.description());
        assertTrue(puller.simulated());
    }

    @ParameterizedTest
    @CsvSource({
        "gid-type=auto, 'RoCE v2, 400 Gb/s, MTU 4096, GID 3 203.0.113.1'",
        "gid-type=RoCE-v1, GID 2 203.0.113.1",
        "address-family=ipv6, GID 1 fe80",
        "gid-index=0, GID 0 fe80"
    })
    void theGidIsChosenByTypeAndFamilyUnlessItIsSet(String option, String chosen) throws IOException {
        VerbsDouble.set("ethernet", 1);

        String description = start(option).description();

        assertTrue(description.contains(chosen), description);
    }

    @ParameterizedTest
    @CsvSource({
        "devices=mlx5_9, 'rdma.devices names mlx5_9, which is no RDMA device'",
        "devices=double0:2, rdma.devices names double0:2",
        "'devices=double0,', a list such as",
        "queue-pairs=0, 'rdma.queue-pairs is ''0'', and must be a whole number from 1 to 64'",
        "gid-index=three, rdma.gid-index",
        "gid-index=9, double0:1 has no GID that fits",
        "mtu=1500, one of 4096"
    })
    void aBadOptionIsNamed(String option, String message) {
        IOException refusal = assertThrows(IOException.class, () -> start(option));

        assertTrue(refusal.getMessage().contains(message), refusal.getMessage());
    }

    @Test
    void withNoDeviceThePathIsUnavailable() {
        VerbsDouble.set("devices", 0);

        UnavailableException refusal = assertThrows(UnavailableException.class, this::start);

        assertTrue(refusal.getMessage().startsWith("no RDMA device was found"), refusal.getMessage());
    }

    @Test
    void planesThatTouchShareARegionUpToTheDevicesLimit() throws IOException {
        VerbsDouble.set("region_bytes", 400 << 10);

        Puller.Registration registration =
                start("devices=double0").register(new Blocks(Blocks.HOST, 64, 4, 4096).memory);

        assertEquals(3, VerbsDouble.count("regions"));
        assertEquals(3, VerbsDouble.count("relaxed_regions"));
        registration.close();
        registration.close();
        assertEquals(0, VerbsDouble.count("regions"));
    }

    @Test
    void relaxedOrderingCanBeTurnedOff() throws IOException {
        start("relaxed-ordering=false").register(new Blocks(Blocks.HOST, 1, 1, 4096).memory);

        assertEquals(2, VerbsDouble.count("regions"));
        assertEquals(0, VerbsDouble.count("relaxed_regions"));
    }

    @Test
    void aRegistrationThatFailsHalfWayNamesMemlockAndIsUndone() throws IOException {
        Puller puller = start("region-bytes=4096");
        VerbsDouble.set("regions_left", 5);

        IOException refusal =
                assertThrows(IOException.class, () -> puller.register(new Blocks(Blocks.HOST, 1, 4, 4096).memory));

        assertTrue(refusal.getMessage().startsWith("cannot register 16384 bytes with double1"), refusal.getMessage());
        assertTrue(refusal.getMessage().contains("the memlock limit"), refusal.getMessage());
        assertEquals(0, VerbsDouble.count("regions"));
    }

    @Test
    void aSessionThatFailsHalfWayIsUndone() throws IOException {
        Puller puller = start();
        VerbsDouble.set("queue_pairs_left", 11);

        assertThrows(IOException.class, () -> puller.open(true, cause -> {}));

        Await.until("its queue pairs are gone", () -> VerbsDouble.count("queue_pairs") == 0);
    }

    @Test
    void aDamagedAddressIsRefusedWithAReason() throws IOException {
        Puller.Session session = start().open(true, cause -> {});
        byte[] address = session.address();

        for (int length = 0; length < address.length; length++) {
            byte[] cut = Arrays.copyOf(address, length);
            assertThrows(ProtocolException.class, () -> session.connect(cut));
        }
        address[0] = 2;
        assertThrows(UnavailableException.class, () -> session.connect(address));
    }
}
