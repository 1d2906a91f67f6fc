package io.kvbridge.doubles;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** The machine's C compiler. */
public final class Cc {
    private Cc() {}

    /** The folder of a library's headers that {@code KVBRIDGE_<LIBRARY>_INCLUDE} names. */
    public static Optional<String> includeFolder(String library) {
        return Optional.ofNullable(System.getenv("KVBRIDGE_" + library.toUpperCase(Locale.ROOT) + "_INCLUDE"))
                .filter(folder -> !folder.isBlank());
    }

    /** Whether there is a compiler and it finds one of a library's headers, such as {@code cuda.h}. */
    public static boolean finds(String library, String header) {
        return finds("cc", library, header);
    }

    public static boolean finds(String program, String library, String header) {
        try {
            run(program, library, List.of("-E", "-o", "/dev/null", "-include", header, "-x", "c", "/dev/null"));
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    /** Runs it with the library's headers in reach, and throws with its output if it fails. */
    public static void run(String library, List<String> arguments) throws IOException {
        run("cc", library, arguments);
    }

    /** The same with another compiler, such as one for another architecture. */
    public static void run(String program, String library, List<String> arguments) throws IOException {
        List<String> command = new ArrayList<>(List.of(program));
        includeFolder(library).ifPresent(folder -> command.addAll(List.of("-isystem", folder)));
        command.addAll(arguments);
        Process compiler = new ProcessBuilder(command).redirectErrorStream(true).start();
        String output = new String(compiler.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        if (compiler.onExit().join().exitValue() != 0) {
            throw new IOException(String.join(" ", command) + " failed:\n" + output);
        }
    }
}
