package io.kvbridge.store;

import io.kvbridge.store.internal.disk.DiskDriver;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** How to open a tier on local disks. It starts warm from what its folders hold. Immutable. */
public final class DiskTier {
    private static final int MAX_FOLDERS = 64;

    private final List<Path> folders;
    private final long budgetBytes;
    private final boolean ioUring;

    private DiskTier(List<Path> folders, long budgetBytes, boolean ioUring) {
        this.folders = folders;
        this.budgetBytes = budgetBytes;
        this.ioUring = ioUring;
    }

    /**
     * A tier in these folders, best one on each disk. Each gets an equal share of the budget.
     *
     * @param budgetBytes the most that the entries' own bytes add up to. Each entry takes 128 bytes more on disk
     * @throws IllegalArgumentException unless there are 1 to 64 folders and the budget is positive
     */
    public static DiskTier in(List<Path> folders, long budgetBytes) {
        if (folders.isEmpty() || folders.size() > MAX_FOLDERS) {
            throw new IllegalArgumentException(
                    "a disk tier needs 1 to " + MAX_FOLDERS + " folders, but was given " + folders.size());
        }
        if (budgetBytes < 1) {
            throw new IllegalArgumentException("a disk tier's budget must be positive, but is " + budgetBytes);
        }
        return new DiskTier(List.copyOf(folders), budgetBytes, false);
    }

    /**
     * Whether to move bytes with io_uring instead of blocking threads. That needs {@code kvbridge-store-uring}.
     * Where it cannot be had, {@link #open} fails; it does not fall back.
     */
    public DiskTier ioUring(boolean ioUring) {
        return new DiskTier(folders, budgetBytes, ioUring);
    }

    /**
     * Makes the folders that are missing, and locks them. It returns before it has scanned them: entries become hits
     * as they are found, the newest first.
     *
     * @throws IOException if a folder cannot be written, is in use by another node, or holds a newer format
     */
    public Tier open() throws IOException {
        return DiskDriver.open(folders, budgetBytes, ioUring);
    }
}
