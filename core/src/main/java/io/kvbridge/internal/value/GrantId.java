package io.kvbridge.internal.value;

/** The 128 random bits that name a grant. Knowing them is the right to use it, so they are never shown. */
public record GrantId(long high, long low) {
    @Override
    public String toString() {
        return "GrantId[redacted]";
    }
}
