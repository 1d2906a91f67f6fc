package io.kvbridge;

/** There is no proof that an operation has stopped, so its blocks stay held. Do not reuse or free that memory. */
public final class QuarantinedException extends IllegalStateException {
    private static final long serialVersionUID = 1;

    public QuarantinedException(String message) {
        super(message);
    }
}
