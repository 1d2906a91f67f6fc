package io.kvbridge;

/** There is no proof that an operation has stopped, so its blocks stay held. Do not reuse or free that memory. */
public final class QuarantinedException extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** The message says which operation it is, and why it has no proof. */
    public QuarantinedException(String message) {
        super(message);
    }
}
