package io.kvbridge.conformance.worker;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongUnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Takes the heap or native memory by allocating it, and descriptors or threads by lowering this process's own limits. */
final class ShortagesImpl implements Shortages {
    // From Linux's asm-generic/resource.h.
    private static final int RLIMIT_NOFILE = 7;
    private static final int RLIMIT_AS = 9;

    private static final long STACK_BYTES = 512 << 20;
    private static final long MALLOC_LIMIT_BYTES = 24 << 20;
    private static final long LARGEST_EASING_BYTES = 4 << 20;
    private static final int LARGE_ARRAY_LENGTH = 4 << 10;

    private final MethodHandle getrlimit = link("getrlimit");
    private final MethodHandle setrlimit = link("setrlimit");
    /** A {@code struct rlimit}: the soft limit, and then the hard one. */
    private final MemorySegment limits = Arena.global().allocate(JAVA_LONG, 2);

    private Runnable undo = () -> {};
    private Runnable ease = () -> {};
    /** A chain of arrays, in which the first element of each is the previous array. */
    private volatile @Nullable Object @Nullable [] ballast;

    private static MethodHandle link(String name) {
        Linker linker = Linker.nativeLinker();
        return linker.downcallHandle(
                linker.defaultLookup().findOrThrow(name), FunctionDescriptor.of(JAVA_INT, JAVA_INT, ADDRESS));
    }

    @Override
    public void spikeHeap(int steps, long seed) {
        SplittableRandom random = new SplittableRandom(seed);
        // The first use of a class may allocate, and so must not come while the heap is full.
        LockSupport.parkNanos(random.nextInt(1));
        try {
            fillHeap(LARGE_ARRAY_LENGTH);
            fillHeap(1);
            for (int step = 0; step < steps; step++) {
                LockSupport.parkNanos(1_000_000);
                // With a little room, other threads get past their first allocation and fail at a later one.
                for (int left = random.nextInt(64); left > 0; left--) {
                    @Nullable Object[] last = ballast;
                    ballast = last == null ? null : (Object[]) last[0];
                }
            }
        } finally {
            ballast = null;
            // Past its limit on collection time, G1 refuses the next allocation even if collecting made room for it.
            System.gc();
        }
    }

    private void fillHeap(int length) {
        try {
            while (true) {
                @Nullable Object[] next = new Object[length];
                next[0] = ballast;
                ballast = next;
            }
        } catch (OutOfMemoryError _) {
            // That was the aim.
        }
    }

    @Override
    public void exhaustDescriptors() {
        BitSet open = new BitSet();
        try (Stream<Path> descriptors = Files.list(Path.of("/proc/self/fd"))) {
            for (Path descriptor : descriptors.toList()) {
                // The listing's own descriptors, which are directories, are about to be closed.
                if (!Files.isDirectory(descriptor)) {
                    open.set(Integer.parseInt(descriptor.getFileName().toString()));
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        // The limit is on a new descriptor's number, which is always the lowest that is free.
        lower(RLIMIT_NOFILE, open.nextClearBit(0), limit -> open.nextClearBit((int) limit + 1));
    }

    @Override
    @SuppressWarnings("MustBeClosedChecker") // ease() and end() close the arenas.
    public void exhaustNativeMemory() {
        ArrayDeque<Arena> taken = new ArrayDeque<>();
        undo = () -> taken.forEach(Arena::close);
        ease = () -> Optional.ofNullable(taken.poll()).ifPresent(Arena::close);
        for (long bytes = 64; bytes <= LARGEST_EASING_BYTES; bytes *= 4) {
            taken.add(Arena.ofConfined());
            allocateIfPossible(taken.getLast(), bytes);
        }
        taken.add(Arena.ofConfined());
        for (long bytes = MALLOC_LIMIT_BYTES; bytes >= Long.BYTES; bytes /= 2) {
            allocateIfPossible(taken.getLast(), bytes);
        }
    }

    private static void allocateIfPossible(Arena arena, long bytes) {
        try {
            arena.allocate(bytes);
        } catch (OutOfMemoryError _) {
            // A smaller piece may still fit.
        }
    }

    @Override
    public void exhaustThreads() {
        try (Stream<String> status = Files.lines(Path.of("/proc/self/status"))) {
            String size = status.filter(line -> line.startsWith("VmSize:"))
                    .findFirst()
                    .orElseThrow();
            long mappedBytes = Long.parseLong(size.replaceAll("\\D", "")) * 1024;
            // RLIMIT_NPROC would count the user's other processes, and does not bind root.
            lower(RLIMIT_AS, mappedBytes + STACK_BYTES * 7 / 8, limit -> limit + STACK_BYTES);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void ease() {
        ease.run();
    }

    @Override
    public void end() {
        undo.run();
        undo = () -> {};
        ease = () -> {};
    }

    private void lower(int resource, long limit, LongUnaryOperator eased) {
        call(getrlimit, resource);
        long before = limits.get(JAVA_LONG, 0);
        undo = () -> setSoftLimit(resource, before);
        ease = () -> setSoftLimit(resource, eased.applyAsLong(limits.get(JAVA_LONG, 0)));
        setSoftLimit(resource, limit);
    }

    private void setSoftLimit(int resource, long limit) {
        limits.set(JAVA_LONG, 0, limit);
        call(setrlimit, resource);
    }

    private void call(MethodHandle function, int resource) {
        int status;
        try {
            status = (int) function.invokeExact(resource, limits);
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
        if (status != 0) {
            throw new IllegalStateException("cannot read or set this process's resource limit " + resource);
        }
    }
}
