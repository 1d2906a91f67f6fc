package io.kvbridge;

import java.io.IOException;

/** A path or a device is not here, and trying again will not help. The message says why, and the fix. */
public final class UnavailableException extends IOException {
    private static final long serialVersionUID = 1;

    /** The message gives the cause and the fix. */
    public UnavailableException(String message) {
        super(message);
    }
}
