package io.kvbridge.conformance.worker;

import io.kvbridge.Availability;
import io.kvbridge.Gpu;
import io.kvbridge.Grant;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Pool;
import io.kvbridge.Settings;
import io.kvbridge.Ticket;
import io.kvbridge.UnavailableException;
import io.kvbridge.spi.Device;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** Carries out the suite's calls inside a worker. */
final class WorkerApiImpl implements WorkerApi, AutoCloseable {
    private final String path;
    private final String kind;
    private final int index;
    private final String host;
    private final List<String> ownOptions;
    private final Dispatcher dispatcher;
    private final BlockContents contents = new BlockContents();
    private final List<Grant> grants = new ArrayList<>();
    private @Nullable Gpu gpu;
    private @Nullable Shortages shortages;
    private boolean available;
    private volatile Runnable onQuarantine = () -> {};
    private boolean simulated;

    WorkerApiImpl(List<String> arguments, Dispatcher dispatcher) {
        path = arguments.get(0);
        kind = arguments.get(1);
        index = Integer.parseInt(arguments.get(2));
        host = arguments.get(3);
        ownOptions = arguments.subList(4, arguments.size());
        this.dispatcher = dispatcher;
    }

    @Override
    public BridgeHandle start(int port, Duration grace, Duration drainTimeout, List<String> options)
            throws IOException {
        return start(port, grace, drainTimeout, options, true, false);
    }

    @Override
    public BridgeHandle start(
            int port, Duration grace, Duration drainTimeout, List<String> options, boolean valved, boolean injectable)
            throws IOException {
        Settings settings = Settings.defaults()
                .listen(host.replace(",", ":" + port + ",") + ":" + port)
                .secret(Objects.requireNonNull(System.getenv(WorkerMain.SECRET)))
                .paths(path)
                .grace(grace)
                .drainTimeout(drainTimeout);
        for (int i = 0; i < options.size(); i += 2) {
            // A transport's option may name a library to load, and the caller may be on another node.
            if (options.get(i).contains(".")) {
                throw new IllegalArgumentException("only the worker's own node sets the option " + options.get(i));
            }
            settings = settings.option(options.get(i), options.get(i + 1));
        }
        for (int i = 0; i < ownOptions.size(); i += 2) {
            settings = settings.option(ownOptions.get(i), ownOptions.get(i + 1));
        }
        if (!available) {
            findHardware(settings);
        }
        return new BridgeHandleImpl(settings, gpu, contents, () -> onQuarantine.run(), valved, injectable);
    }

    @Override
    public Shortages shortages() {
        if (shortages == null) {
            shortages = new ShortagesImpl();
        }
        return shortages;
    }

    private void findHardware(Settings settings) throws UnavailableException {
        if (!kind.equals(Device.HOST) && gpu == null) {
            gpu = Gpu.open(kind, index);
            simulated = gpu.simulated();
        }
        StringJoiner reasons = new StringJoiner("; ").setEmptyValue("no such path is installed");
        for (Availability found : Availability.ofPaths(settings)) {
            if (found.name().equals(path) || found.name().startsWith(path + "/")) {
                available |= found.available();
                simulated |= found.available() && found.simulated();
                reasons.add(found.reason());
            }
        }
        if (!available) {
            throw new UnavailableException(path + " is not available: " + reasons);
        }
    }

    @Override
    public String device() {
        return gpu == null ? kind : kind + ":" + index + " (" + gpu.identity().get("name") + ")";
    }

    @Override
    public boolean simulated() {
        return simulated;
    }

    @Override
    public long pid() {
        return ProcessHandle.current().pid();
    }

    @Override
    public void haltOnQuarantine(int status) {
        onQuarantine = () -> Runtime.getRuntime().halt(status);
    }

    @Override
    public Options options() {
        return Options.defaults();
    }

    @Override
    public Ticket decode(String ticket) {
        return Ticket.decode(ticket);
    }

    @Override
    public Latch latch() {
        return new Observers.Latch();
    }

    @Override
    public void fill(Pool pool, int[] blocks, int seed) {
        contents.fill(pool, blocks, seed);
    }

    @Override
    public int matching(Pool pool, int[] blocks, int seed) {
        return contents.matching(pool, blocks, seed);
    }

    @Override
    public int matchingRange(Pool pool, int[] blocks, int seed, long offset, long sourceOffset, long length) {
        return contents.matching(pool, blocks, seed, offset, sourceOffset, length);
    }

    @Override
    public Reuse reuse(Lease lease, int expectedSeed, int markerSeed) {
        return new Observers.Reuse(lease, contents, expectedSeed, markerSeed);
    }

    @Override
    public Watch watch(Operation operation) {
        return new Observers.Watch(operation);
    }

    @Override
    public Notes notes(Grant grant, Pool pool, int[] blocks, int seed) {
        return new Observers.Notes(grant, () -> contents.matching(pool, blocks, seed));
    }

    @Override
    public Waiter await(Operation operation, boolean virtualThread) {
        return new Observers.Waiter(
                operation,
                virtualThread ? Thread.ofVirtual() : Thread.ofPlatform().daemon());
    }

    @Override
    public boolean waitEnded(Operation operation) {
        return TrafficImpl.waitEnded(operation);
    }

    @Override
    public void addMisbehavingCallbacks(Operation operation, Latch latch) {
        for (CompletionStage<Outcome> stage : List.of(operation.verdict(), operation.settled())) {
            stage.thenRun(() -> {
                throw new IllegalStateException("a callback that throws");
            });
            stage.thenRun(((Observers.Latch) latch).opened::join);
        }
    }

    @Override
    public void cancelOnArrival(Operation operation, Valve valve, Pool pool, int[] blocks, int seed) {
        int arrived = contents.matchingLastBytes(pool, blocks, seed);
        valve.open();
        while (contents.matchingLastBytes(pool, blocks, seed) <= arrived + 1
                && operation.poll().isEmpty()) {
            Thread.onSpinWait();
        }
        operation.cancel();
    }

    @Override
    public void callFrom(boolean virtualThreads, boolean interrupted) {
        dispatcher.callFrom(virtualThreads, interrupted);
    }

    @Override
    public List<String> grantEach(BridgeHandle handle, Pool pool, boolean writable) {
        List<String> tickets = new ArrayList<>();
        Options options = Options.within(Duration.ofHours(1));
        for (int block = 0; block < pool.blockCount(); block++) {
            try (Lease lease = pool.claim(block)) {
                Grant grant = writable
                        ? handle.bridge().grantWrite(options, lease.view())
                        : handle.bridge().grantRead(options, lease.view());
                grants.add(grant);
                tickets.add(grant.ticket().encode());
            }
        }
        return tickets;
    }

    @Override
    public void cancelGrants() {
        grants.forEach(Grant::cancel);
        grants.clear();
    }

    @Override
    public long openAndCancel(Valve valve, Operation operation) {
        valve.open();
        long now = System.nanoTime();
        operation.cancel();
        return now;
    }

    @Override
    public int useEach(BridgeHandle handle, Pool pool, List<String> tickets, int cancelEvery) {
        List<Operation> transfers = new ArrayList<>();
        Options options = Options.within(Duration.ofHours(1));
        for (int block = 0; block < tickets.size(); block++) {
            Ticket ticket = Ticket.decode(tickets.get(block));
            try (Lease lease = pool.claim(block)) {
                transfers.add(
                        ticket.writable()
                                ? handle.bridge().write(ticket, options, lease.view())
                                : handle.bridge().read(ticket, options, lease.view()));
            }
            if (block % cancelEvery == cancelEvery - 1) {
                transfers.getLast().cancel();
            }
        }
        return (int) transfers.stream()
                .filter(transfer -> transfer.await().succeeded())
                .count();
    }

    @Override
    public List<String> resourceCounts(boolean collect) {
        return ResourceCounts.take(collect);
    }

    @Override
    public long allocatedBytes() {
        return ResourceCounts.allocatedBytes();
    }

    @Override
    public boolean survivesNullPointer() {
        int[][] arrays = new int[1 << 20][];
        Arrays.fill(arrays, 0, arrays.length - 1, new int[1]);
        int sum = 0;
        for (int[] array : arrays) {
            // By the last element the loop is compiled, and finds null by the signal that reading it raises.
            if (sum > arrays.length) {
                return false;
            }
            try {
                sum += array.length;
            } catch (NullPointerException _) {
                return true;
            }
        }
        return false;
    }

    @Override
    public void forgetAllBut(List<Object> kept) {
        dispatcher.forgetAllBut(kept);
    }

    @Override
    public void close() {
        if (gpu != null) {
            gpu.close();
        }
    }
}
