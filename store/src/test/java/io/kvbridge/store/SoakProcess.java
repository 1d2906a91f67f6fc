package io.kvbridge.store;

import io.kvbridge.Options;
import io.kvbridge.store.TestClient.Prompt;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/** The processes of {@link FaultSoakTest}: {@code node ADDRESS FOLDER}, or {@code client PATH ADDRESS...}. */
final class SoakProcess {
    static final int ENTRY_BYTES = 128 << 10;
    static final int MEMORY_ENTRIES = 96;
    static final Duration TIMEOUT = Duration.ofMillis(100);
    static final int WRONG_BYTES = 9;

    private SoakProcess() {}

    public static void main(String[] arguments) throws IOException, InterruptedException {
        Thread.setDefaultUncaughtExceptionHandler((_, failure) -> {
            failure.printStackTrace();
            Runtime.getRuntime().halt(WRONG_BYTES);
        });
        if (arguments[0].equals("node")) {
            Tier disk = DiskTier.in(List.of(Path.of(arguments[2])), 3L * MEMORY_ENTRIES * ENTRY_BYTES)
                    .open();
            System.out.println(new TestNode(
                            NodeSettings.memory((long) MEMORY_ENTRIES * ENTRY_BYTES)
                                    .tier(disk),
                            arguments[1])
                    .address);
        } else {
            TestClient client = new TestClient(
                    Members.of(Arrays.copyOfRange(arguments, 2, arguments.length)),
                    TestClient.PATIENT,
                    Options.defaults().requirePath(arguments[1]));
            IntStream.range(0, 2).forEach(_ -> Thread.ofPlatform().start(() -> serve(client)));
        }
        new CountDownLatch(1).await();
    }

    /** The prompts are more than the nodes' memory and disks can hold. It prints a byte for each that hit. */
    private static void serve(TestClient client) {
        Namespace namespace = Namespace.of("soak", 16, ENTRY_BYTES);
        for (Random random = new Random(); !Thread.interrupted(); ) {
            if (client.serve(
                            Prompt.of(namespace, (int) Math.pow(100, random.nextDouble()), 4 + random.nextInt(16)),
                            TIMEOUT.multipliedBy(1 + random.nextInt(3)))
                    > 0) {
                System.out.write('.');
                System.out.flush();
            } else {
                LockSupport.parkNanos(1_000_000);
            }
        }
    }
}
