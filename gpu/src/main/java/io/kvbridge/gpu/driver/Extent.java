package io.kvbridge.gpu.driver;

/** What an address points into, as one device sees it: an allocation, or the mapped part of a reserved range. */
public record Extent(Kind kind, long base, long bytes) {
    public static final Extent UNKNOWN = new Extent(Kind.UNKNOWN, 0, 0);

    /** The kinds of memory. */
    public enum Kind {
        OWN("this device's memory"),
        /** This device's kernels can read and write it. */
        REACHABLE_PEER("another device's memory"),
        FOREIGN("another device's or context's memory"),
        PINNED("pinned host memory"),
        MANAGED("managed memory, which migrates"),
        UNKNOWN("not memory that the driver knows: host memory, or freed");

        private final String description;

        Kind(String description) {
            this.description = description;
        }

        public String description() {
            return description;
        }
    }

    public boolean covers(long address, long length) {
        long offset = address - base;
        return Long.compareUnsigned(offset, bytes) < 0 && length >= 0 && length <= bytes - offset;
    }
}
