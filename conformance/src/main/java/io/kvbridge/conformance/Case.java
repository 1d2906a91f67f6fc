package io.kvbridge.conformance;

import java.util.function.Consumer;

/** One named promise, and the steps that test it. */
record Case(String name, Consumer<CaseRun> steps) {
    /** Thrown by a case whose situation cannot arise on the subject's path. */
    static final class NotApplicable extends RuntimeException {
        private static final long serialVersionUID = 1;

        NotApplicable(String why) {
            super(why);
        }
    }
}
