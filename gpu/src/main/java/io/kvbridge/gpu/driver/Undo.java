package io.kvbridge.gpu.driver;

import java.io.IOException;
import java.util.ArrayDeque;

/** Frees native objects in the reverse order of their making, whether or not the making was finished. */
public final class Undo implements AutoCloseable {
    private final ArrayDeque<Step> steps = new ArrayDeque<>();

    /** Frees one object. */
    public interface Step {
        void run() throws IOException;
    }

    public void add(Step step) {
        steps.push(step);
    }

    /** Moves the steps to a new owner, so that closing this one does nothing. */
    public Undo keep() {
        Undo owner = new Undo();
        owner.steps.addAll(steps);
        steps.clear();
        return owner;
    }

    /** Runs every step, and then throws the first failure. */
    @Override
    public void close() throws IOException {
        IOException first = null;
        while (!steps.isEmpty()) {
            try {
                steps.pop().run();
            } catch (IOException e) {
                first = first == null ? e : first;
            }
        }
        if (first != null) {
            throw first;
        }
    }
}
