package io.kvbridge.cli.peer;

import io.kvbridge.cli.console.ByteSize;
import io.kvbridge.cli.console.Failure;

/** The memory that all of a server's clients together may hold. */
public final class MemoryBudget {
    private final long maxBytes;
    private long bytes;
    private long freeHeapBytes = Runtime.getRuntime().maxMemory() / 4 * 3;

    public MemoryBudget(long maxBytes) {
        this.maxBytes = maxBytes;
    }

    /** Reserves the job's memory, or refuses the job. Run the result to release the reservation. */
    synchronized Runnable reserve(Job job) {
        long wanted = job.memoryBytes();
        long heapWanted = job.heapBytes();
        Failure.require(
                wanted <= maxBytes - bytes,
                "the job needs " + ByteSize.show(wanted) + ", and " + ByteSize.show(maxBytes - bytes)
                        + " of its --max-bytes " + ByteSize.show(maxBytes) + " is free; lower --pool-bytes");
        Failure.require(
                heapWanted <= freeHeapBytes,
                "the job's blocks need " + ByteSize.show(heapWanted) + " of Java heap, and "
                        + ByteSize.show(freeHeapBytes) + " is free; lower --pool-bytes");
        change(wanted, heapWanted);
        return () -> change(-wanted, -heapWanted);
    }

    synchronized long reservedBytes() {
        return bytes;
    }

    private synchronized void change(long moreBytes, long moreHeapBytes) {
        bytes += moreBytes;
        freeHeapBytes -= moreHeapBytes;
    }
}
