package io.kvbridge.hwprofiles.worker;

import io.kvbridge.Bridge;
import io.kvbridge.Gpu;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Settings;
import io.kvbridge.View;
import io.kvbridge.hwprofiles.process.Deadline;
import io.kvbridge.hwprofiles.profile.Suite;
import io.kvbridge.hwprofiles.report.Ending;
import io.kvbridge.hwprofiles.report.Evidence;
import io.kvbridge.store.Keys;
import io.kvbridge.store.Members;
import io.kvbridge.store.Namespace;
import io.kvbridge.store.Prefix;
import io.kvbridge.store.StoreClient;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.UUID;
import java.util.stream.IntStream;

/**
 * Puts the source's memory into a store's node in another process, and gets it into the destination's. As with
 * an engine, the client's bridge has only adopted that memory.
 */
final class StoreCases implements CaseRunner {
    private static final String IN_MEMORY = "store.put-and-get";
    private static final String IO_URING = "store.disk-io-uring";
    static final List<String> NAMES = List.of(IN_MEMORY, "store.disk", IO_URING);

    private static final int PLANES = 16;
    private static final int BLOCK_BYTES = 32 << 10;
    private static final int ENTRY_TOKENS = 16;

    private final Job job;
    private final Suite suite;
    private final int entries;
    private final Duration timeout;
    private final String secret = UUID.randomUUID().toString();
    private final List<Gpu> gpus = new ArrayList<>();
    private final List<TalkingChild> nodes = new ArrayList<>();
    private final Set<String> paths = new HashSet<>();

    StoreCases(Job job) {
        this.job = job;
        suite = job.ownSuite();
        entries = job.rehearsal() || job.profile().slowMachine() ? 32 : 512;
        timeout = Duration.ofSeconds(job.profile().caseSeconds());
    }

    @Override
    public Event.Finished run(String name) throws IOException {
        // The supervisor removes the worker's temporary folder.
        String disk =
                name.equals(IN_MEMORY) ? "" : Files.createTempDirectory("disk").toString();
        StoreProcess.Setup setup = new StoreProcess.Setup(
                suite, 4L * entries * PLANES * BLOCK_BYTES, disk, name.equals(IO_URING), timeout.toMillis());
        long seed = new Random().nextLong();
        Keys keys = Namespace.of("qualify", ENTRY_TOKENS, PLANES * BLOCK_BYTES)
                .keys(new Random(seed).ints((long) entries * ENTRY_TOKENS).toArray());
        try (Bridge engine = Bridge.start(Settings.defaults());
                Bridge bridge = Bridge.start(Probe.forSuite(Settings.defaults().secret(secret), suite))) {
            MarkedBlocks source = allocate(engine, suite.sources().getFirst(), seed);
            MarkedBlocks destination = allocate(engine, suite.destinations().getFirst(), ~seed);
            String address = startNode(setup);
            try (StoreClient client = client(bridge, address);
                    Lease blocks = adopt(bridge, source)) {
                require("the put", client.put(keys, blocks.view(), timeout));
            }
            if (!disk.isEmpty()) {
                address = restartFromDisk(setup);
            }
            try (StoreClient client = client(bridge, address);
                    Lease slots = adopt(bridge, destination)) {
                get(client, keys, slots.view(), disk.isEmpty() ? "memory" : "disk");
            }
            int wrong = destination.wrongBlocks(seed);
            Cases.require(wrong == 0, wrong + " blocks came back with wrong bytes");
            boolean simulated = gpus.stream().anyMatch(Gpu::simulated) || Probe.isSimulated(suite);
            String where = disk.isEmpty()
                    ? "memory"
                    : "a file system of the type "
                            + Files.getFileStore(Path.of(disk)).type();
            return new Event.Finished(
                    name,
                    Ending.CHECKS_PASSED,
                    entries + " entries came back from " + where,
                    Evidence.of(paths, suite.sources(), suite.destinations(), simulated));
        }
    }

    private MarkedBlocks allocate(Bridge engine, String place, long seed) throws IOException {
        Optional<Gpu> gpu = MemoryLocation.of(place).open();
        gpu.ifPresent(gpus::add);
        MarkedBlocks blocks = new MarkedBlocks(engine, gpu, PLANES, BLOCK_BYTES, entries);
        blocks.mark(seed);
        return blocks;
    }

    private static Lease adopt(Bridge bridge, MarkedBlocks blocks) {
        return bridge.adopt(blocks.order.length, blocks.pool.planes()).claim(blocks.order);
    }

    private StoreClient client(Bridge bridge, String address) {
        return StoreClient.of(bridge, Members.of(address), timeout, Options.defaults());
    }

    private String startNode(StoreProcess.Setup setup) throws IOException {
        nodes.add(TalkingChild.start("the store's node", StoreProcess.class, secret));
        nodes.getLast().tell(setup);
        StoreProcess.Started started = nodes.getLast().hear(StoreProcess.Started.class);
        Cases.require(started.problem().isEmpty(), "the disk tier cannot be opened: " + started.problem());
        return started.address();
    }

    /** After SIGKILL, nothing but the disk can have the entries. */
    private String restartFromDisk(StoreProcess.Setup setup) throws IOException {
        nodes.getLast().tell("flush");
        Cases.require(nodes.getLast().hear(Boolean.class), "the disk tier did not take every entry");
        nodes.getLast().jvm().kill();
        return startNode(setup);
    }

    private void get(StoreClient client, Keys keys, View slots, String tier) {
        // A node answers before it has scanned its disk.
        Deadline scanned = Deadline.in(Duration.ofSeconds(job.profile().startupSeconds()));
        for (int found = 0; found < entries; ) {
            Cases.require(scanned.pause(), "the store has only " + found + " of " + entries + " entries");
            Prefix seen = client.peek(keys, timeout);
            seen.await();
            found = seen.length();
        }
        try (Prefix prefix = client.lookup(keys, timeout, timeout)) {
            prefix.await();
            Cases.require(
                    prefix.length() == entries, "the look-up found " + prefix.length() + " of " + entries + " entries");
            Cases.require(
                    IntStream.range(0, entries).mapToObj(prefix::tier).allMatch(tier::equals),
                    "not every entry came from " + tier);
            require("the get", client.get(keys, slots, timeout));
        }
    }

    private void require(String what, Operation operation) {
        Outcome outcome = operation.await();
        Cases.require(outcome.succeeded(), what + " failed: " + outcome);
        paths.add(outcome.path());
    }

    @Override
    public void close() {
        nodes.forEach(node -> node.jvm().kill());
        gpus.forEach(Gpu::close);
    }
}
