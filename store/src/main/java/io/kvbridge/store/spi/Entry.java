package io.kvbridge.store.spi;

/**
 * All that is known of an entry but its bytes. A key always comes with the same size and tenant.
 *
 * @param tenant up to {@link #MAX_TENANT_BYTES} of UTF-8; empty for the default tenant
 * @param span the same for up to 16 entries that follow each other in a prompt, and which lie on one node.
 *     Prompts that part within a span share it
 * @param depth the entry's position in its prompt, from 0
 */
public record Entry(Key key, long bytes, String tenant, long span, int depth) {
    public static final long MAX_BYTES = 1L << 30;
    public static final int MAX_TENANT_BYTES = 64;
}
