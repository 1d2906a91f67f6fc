package io.kvbridge;

/** An access or a claim was refused because another operation may still touch the same bytes. Nothing was started. */
public final class ConflictException extends IllegalStateException {
    private static final long serialVersionUID = 1;

    /** The message says which accesses overlap. */
    public ConflictException(String message) {
        super(message);
    }
}
