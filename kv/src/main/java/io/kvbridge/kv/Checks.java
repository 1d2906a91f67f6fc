package io.kvbridge.kv;

import java.time.Duration;

/** The kit's limits, and the checks of arguments that several classes make. */
final class Checks {
    static final int MAX_TOKENS = 1 << 30;
    static final int MAX_BLOCK_TOKENS = 1 << 20;
    static final int MAX_RANKS = 1024;

    private static final int MAX_NAME = 1024;
    private static final Duration MAX_TIMEOUT = Duration.ofDays(366);

    private Checks() {}

    static int within(int value, int least, int most, String what) {
        if (value < least || value > most) {
            throw new IllegalArgumentException(what + " must be from " + least + " to " + most + ", but is " + value);
        }
        return value;
    }

    static int tokens(int tokens) {
        return within(tokens, 1, MAX_TOKENS, "the number of tokens in a prompt");
    }

    static String name(String name, String what) {
        if (name.isEmpty() || name.length() > MAX_NAME || name.chars().anyMatch(Character::isISOControl)) {
            throw new IllegalArgumentException(what + " must be one line of 1 to " + MAX_NAME + " characters");
        }
        return name;
    }

    static Duration timeout(Duration timeout) {
        if (!timeout.isPositive() || timeout.compareTo(MAX_TIMEOUT) > 0) {
            throw new IllegalArgumentException("a timeout must be positive and at most a year, but is " + timeout);
        }
        return timeout;
    }
}
