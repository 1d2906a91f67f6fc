package io.kvbridge.sim;

/** A broken rule. Its message begins with the rule's short name. */
final class Violation extends AssertionError {
    private static final long serialVersionUID = 1;

    Violation(String message, Throwable cause) {
        super(message, cause);
    }
}
