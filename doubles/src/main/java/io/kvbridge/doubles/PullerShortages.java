package io.kvbridge.doubles;

import static io.kvbridge.doubles.HeapFaults.await;
import static io.kvbridge.doubles.HeapFaults.check;
import static io.kvbridge.doubles.HeapFaults.repeat;
import static io.kvbridge.doubles.HeapFaults.repeating;

import io.kvbridge.UnavailableException;
import io.kvbridge.spi.Completion;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.RunCursor;
import io.kvbridge.spi.RunPairs;
import io.kvbridge.spi.Runs;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One round of {@link HeapFaults#sweep} for a puller. It plays the core: it starts two ends, reads, cancels, forces a read
 * to stop, and closes them. Wherever the heap runs out, each read must get its proof, write nothing after it, and succeed
 * only with the right bytes. Then the puller must work again, and leave nothing behind.
 */
@SuppressWarnings("exports") // Its users are tests, which run on the class path.
public abstract class PullerShortages implements HeapFaults.Action {
    public static final int BLOCKS = 64;
    public static final int BLOCK_BYTES = 256;
    public static final int BYTES = BLOCKS * BLOCK_BYTES;

    private final List<Buffer> buffers = new ArrayList<>();
    private int rounds;

    /** One plane of {@link #BLOCKS} blocks, and the CPU's view of it. */
    public record Buffer(Memory memory, MemorySegment bytes) {}

    protected PullerShortages() {}

    protected abstract Puller start() throws Exception;

    /** Throws unless every native object that the round made has been freed, or soon is. */
    protected abstract void checkNothingIsLeft();

    /** Holds reads in flight, or lets them go on. */
    protected void stall(boolean stalled) {}

    /** Whether a read is being held. */
    protected boolean holdsARead() {
        return true;
    }

    /** Whether closing a session stops a read that is held. */
    protected boolean canForce() {
        return true;
    }

    /** The buffers are made once, and serve every round. */
    protected Buffer allocate() throws Exception {
        Device host = (Device) Proxy.newProxyInstance(
                Device.class.getClassLoader(), new Class<?>[] {Device.class}, (_, _, _) -> Device.HOST);
        MemorySegment bytes = Arena.global().allocate(BYTES);
        return buffer(host, bytes.address(), bytes);
    }

    protected final Buffer buffer(Device device, long address, MemorySegment bytes) {
        Memory.Area plane =
                new Memory.Area(address, BLOCK_BYTES, BLOCK_BYTES, device.kind().equals(Device.HOST) ? bytes : null);
        return new Buffer(new Memory(device, address, BLOCKS, List.of(plane)), bytes);
    }

    @Override
    public final void run() throws Exception {
        HeapFaults.undisturbed(() -> {
            while (buffers.size() < 5) {
                buffers.add(allocate());
            }
        });
        buffers.forEach(buffer -> buffer.bytes.fill((byte) 0));
        buffers.getFirst().bytes.fill((byte) (++rounds | 1));
        new Round().run();
        checkNothingIsLeft();
    }

    /** Throws unless the threads whose names start like this end. */
    protected static void awaitThreadsEnd(String prefix) {
        await(
                "the threads to end",
                () -> Thread.getAllStackTraces().keySet().stream()
                        .noneMatch(thread -> thread.getName().startsWith(prefix)));
    }

    private final class Round {
        final Puller source = repeating(PullerShortages.this::start);
        final Puller reader = repeating(PullerShortages.this::start);
        final List<Puller.Registration> registrations = new ArrayList<>();
        final List<Read> reads = new ArrayList<>();

        Round() throws Exception {}

        void run() throws Exception {
            HeapFaults.started();
            for (Buffer buffer : buffers) {
                registrations.add(repeating(() -> (registrations.isEmpty() ? source : reader).register(buffer.memory)));
            }
            Ends ends = repeating(this::connect);
            Read plain = read(ends, 1);
            await("a verdict", plain::decided);

            stall(true);
            Read forced = read(ends, 2);
            await("a read in flight", () -> holdsARead() || forced.decided());
            Read cancelled = read(ends, 3);
            repeat(cancelled.cancel::run);
            repeat(forced.cancel::run);
            ends.close();
            if (canForce()) {
                reads.forEach(Read::awaitProof);
            }
            stall(false);
            reads.forEach(Read::awaitProof);

            HeapFaults.undisturbed(this::checkItWorksAgain);
            reads.forEach(Read::verify);
            for (Puller.Registration registration : registrations) {
                repeat(registration::close);
            }
            repeat(reader::close);
            repeat(source::close);
        }

        /** The shortage may still be failing a session that was made just after it. */
        void checkItWorksAgain() throws Exception {
            for (int attempt = 0; attempt < 2; attempt++) {
                Ends ends = connect();
                Read read = read(ends, 4);
                await("a verdict", read::decided);
                ends.close();
                read.awaitProof();
                if (read.failure == null) {
                    return;
                }
                reads.remove(read);
            }
            throw new AssertionError("the path does not work after the shortage");
        }

        Ends connect() throws Exception {
            Ends ends = new Ends();
            try {
                Puller.Session serving = ends.add(source.open(false, _ -> {}));
                Puller.Session reading = ends.add(reader.open(true, _ -> {}));
                serving.connect(reading.address());
                reading.connect(serving.address());
                return ends;
            } catch (OutOfMemoryError | IOException e) {
                ends.close();
                check(!(e instanceof UnavailableException), "a shortage turned the path off: " + e);
                check(
                        e.toString().contains("OutOfMemoryError")
                                || e.toString().contains("out of memory"),
                        e.toString());
                throw new OutOfMemoryError(e.toString());
            }
        }

        Read read(Ends ends, int buffer) {
            Read read = new Read(buffers.get(buffer).bytes);
            RunPairs runs = new RunPairs(backwards(0, false), backwards(buffer, true), BYTES);
            // The core takes a start that throws for one that may move bytes, so a shortage must not make it throw.
            read.cancel =
                    ends.sessions.getLast().pull(runs, registrations.getFirst().key(), registrations.get(buffer), read);
            reads.add(read);
            return read;
        }

        RunCursor backwards(int buffer, boolean own) {
            Memory memory = buffers.get(buffer).memory;
            int[] ids = IntStream.range(0, BLOCKS).map(i -> BLOCKS - 1 - i).toArray();
            return new Runs(own ? memory : null, memory.planes(), ids, 0, BLOCKS, null).cursor(0);
        }
    }

    private static final class Ends {
        final List<Puller.Session> sessions = new ArrayList<>();

        Puller.Session add(Puller.Session session) {
            sessions.add(session);
            return session;
        }

        void close() throws Exception {
            for (Puller.Session session : sessions.reversed()) {
                repeat(() -> session.close(() -> {}));
            }
        }
    }

    private final class Read implements Completion {
        final MemorySegment destination;
        final MemorySegment atTheProof = MemorySegment.ofArray(new byte[BYTES]);
        final AtomicInteger proofs = new AtomicInteger();
        volatile @Nullable String failure;
        volatile boolean succeeded;
        Runnable cancel = () -> {};

        Read(MemorySegment destination) {
            this.destination = destination;
        }

        @Override
        public void failed(String cause) {
            failure = cause;
        }

        @Override
        public void stopped() {
            succeeded = failure == null;
            atTheProof.copyFrom(destination);
            proofs.incrementAndGet();
        }

        boolean decided() {
            return failure != null || proofs.get() > 0;
        }

        void awaitProof() {
            await("the proof of a read whose failure is " + failure, () -> proofs.get() > 0);
        }

        void verify() {
            check(proofs.get() == 1, "the proof came " + proofs + " times");
            check(atTheProof.mismatch(destination) < 0, "a late write");
            check(!succeeded || destination.mismatch(buffers.getFirst().bytes) < 0, "a false success");
        }
    }
}
