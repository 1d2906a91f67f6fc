package io.kvbridge.kv;

import io.kvbridge.kv.internal.Digests;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.regex.Pattern;

/**
 * What a prompt is parked under: a random name, and a hash of its tokens. Only the name travels between the engines.
 * Each side hashes the tokens of its own request, so a name that arrives with another prompt fetches nothing.
 * Immutable.
 */
public final class PromptKey {
    private static final Pattern NAME = Pattern.compile("[A-Za-z0-9_-]{16,128}");
    private static final SecureRandom RANDOM = new SecureRandom();

    private final String name;
    final byte[] hash;

    private PromptKey(String name, byte[] hash) {
        if (!NAME.matcher(name).matches()) {
            throw new IllegalArgumentException("a prompt's key must be 16 to 128 letters, digits, '-' or '_'");
        }
        Checks.within(hash.length, 16, 64, "the size in bytes of a prompt's hash");
        this.name = name;
        this.hash = hash.clone();
    }

    /** A fresh key for these tokens. */
    public static PromptKey random(int[] tokens) {
        byte[] name = new byte[16];
        RANDOM.nextBytes(name);
        return of(HexFormat.of().formatHex(name), tokens);
    }

    /** The key of this name for these tokens. The hash is the SHA-256 of their ids, as 32-bit little-endian numbers. */
    public static PromptKey of(String name, int[] tokens) {
        ByteBuffer bytes = ByteBuffer.allocate(Math.multiplyExact(tokens.length, Integer.BYTES))
                .order(ByteOrder.LITTLE_ENDIAN);
        bytes.asIntBuffer().put(tokens);
        return new PromptKey(name, Digests.sha256(bytes.array()));
    }

    /**
     * The key of this name, with a hash of the engine's own, which can also cover images or an adapter.
     *
     * @param name 16 to 128 letters, digits, {@code -} or {@code _}, chosen at random
     * @param hash 16 to 64 bytes
     */
    public static PromptKey of(String name, byte[] hash) {
        return new PromptKey(name, hash);
    }

    /** The name, to send to decode. */
    public String name() {
        return name;
    }

    boolean hasHashOf(PromptKey other) {
        return MessageDigest.isEqual(hash, other.hash);
    }

    /** Enough of the name to match two logs, and too little to fetch the prompt. */
    @Override
    public String toString() {
        return "prompt " + name.substring(0, 6);
    }
}
