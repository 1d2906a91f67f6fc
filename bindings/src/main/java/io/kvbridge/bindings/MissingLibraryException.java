package io.kvbridge.bindings;

import java.io.IOException;

/** A native library cannot be used. The message says why, and the fix. */
public final class MissingLibraryException extends IOException {
    private static final long serialVersionUID = 1;

    MissingLibraryException(String message) {
        super(message);
    }
}
