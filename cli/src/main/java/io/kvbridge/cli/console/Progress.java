package io.kvbridge.cli.console;

import java.io.Console;
import java.io.PrintWriter;
import java.util.Optional;

/** One line on standard error that says how far a command is. It shows nothing unless there is a terminal. */
public final class Progress implements AutoCloseable {
    private static final String ERASE_LINE = "\r\033[K";

    private final PrintWriter err;
    private final boolean shown;

    public Progress(Output output) {
        err = output.err();
        shown = !output.verbose()
                && Optional.ofNullable(System.console())
                        .filter(Console::isTerminal)
                        .isPresent();
    }

    public void show(String text) {
        if (shown) {
            err.print(ERASE_LINE + text);
            err.flush();
        }
    }

    @Override
    public void close() {
        show("");
    }
}
