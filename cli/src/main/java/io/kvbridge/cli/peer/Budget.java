package io.kvbridge.cli.peer;

import io.kvbridge.cli.console.ByteSize;
import io.kvbridge.cli.console.Failure;

/** The memory that a server's clients may hold between them. */
public final class Budget {
    private final long mostBytes;
    private long bytes;
    private long freeHeapBytes = Runtime.getRuntime().maxMemory() / 4 * 3;

    public Budget(long mostBytes) {
        this.mostBytes = mostBytes;
    }

    /** Takes the job's share or refuses it, and returns what gives the share back. */
    synchronized Runnable reserve(Job job) {
        long wanted = job.memoryBytes();
        long heapWanted = job.heapBytes();
        Failure.require(
                wanted <= mostBytes - bytes,
                "the job needs " + ByteSize.show(wanted) + ", and " + ByteSize.show(mostBytes - bytes)
                        + " of its --max-bytes " + ByteSize.show(mostBytes) + " is free; lower --pool-bytes");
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
