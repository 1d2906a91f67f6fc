package io.kvbridge.conformance;

import java.util.function.Consumer;

/** One named promise, and the steps that test it. */
record Case(String name, Consumer<Scene> steps) {
    /** Thrown by a case that the subject's path cannot get into. */
    static final class NotApplicable extends RuntimeException {
        private static final long serialVersionUID = 1;

        NotApplicable(String why) {
            super(why);
        }
    }
}
