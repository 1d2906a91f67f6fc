package io.kvbridge.cli.console;

import java.io.PrintWriter;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;
import tools.jackson.databind.json.JsonMapper;

/** A command's standard output: a short table, or with {@code --json} one object and nothing else. */
public final class Output {
    @Option(names = "--json", description = "Print one JSON object instead of a table.")
    private boolean json;

    @Option(names = "--verbose", description = "Log the library's decisions, and stack traces, to standard error.")
    private boolean verbose;

    @Spec
    private @Nullable CommandSpec command;

    public boolean json() {
        return json;
    }

    public boolean verbose() {
        return verbose;
    }

    /** Prints the fields (a record or a map) as JSON, or else the table. */
    public void print(Object fields, Table table) {
        PrintWriter out = out();
        if (json) {
            out.println(JsonMapper.shared().writeValueAsString(fields));
        } else {
            table.lines().forEach(out::println);
        }
        out.flush();
    }

    public PrintWriter out() {
        return Objects.requireNonNull(command).commandLine().getOut();
    }

    public PrintWriter err() {
        return Objects.requireNonNull(command).commandLine().getErr();
    }

    /** Tells the user of something that does not stop the command. */
    public void warn(String text) {
        err().println("kvbridge: warning: " + plain(text));
        err().flush();
    }

    /** Ends a command that has printed its result but must not exit 0, and returns its exit code. */
    public int endWith(Failure failure) {
        printFailure(out(), err(), failure, false);
        return failure.exitCode();
    }

    /** Reports a command that ended with no result. */
    public static void printFailure(PrintWriter out, PrintWriter err, Failure failure, boolean json) {
        if (json) {
            out.println(JsonMapper.shared()
                    .writeValueAsString(new NoResult(plain(failure.getMessage()), failure.exitCode())));
            out.flush();
        }
        err.println(failure.line());
        err.flush();
    }

    /** Replaces line breaks and terminal control characters in text from a user or a peer. */
    public static String plain(String text) {
        return text.replaceAll("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]+", " ").strip();
    }

    record NoResult(String error, int exitCode) {}
}
