package io.kvbridge.transport.nixl.internal;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Finds the library of a NIXL wheel, which lies in a hidden folder of {@code site-packages}. It runs no Python.
 */
final class Wheels {
    private static final Pattern LOADED = Pattern.compile("/.*/\\.nixl\\w*\\.mesonpy\\.libs(?=/)");

    private Wheels() {}

    static boolean holds(String file) {
        return LOADED.matcher(file).find();
    }

    /** The wheel that this process has imported; otherwise that of the first Python environment to have one. */
    static Optional<Path> find() throws IOException {
        Matcher loaded = LOADED.matcher(Files.readString(Path.of("/proc/self/maps"), StandardCharsets.ISO_8859_1));
        if (loaded.find() && Files.exists(Path.of(loaded.group(), NixlLibrary.FILE))) {
            return Optional.of(Path.of(loaded.group(), NixlLibrary.FILE));
        }
        // Where Python hosts the JVM, this is the interpreter of its virtual environment.
        String program = Files.readString(Path.of("/proc/self/cmdline"), StandardCharsets.ISO_8859_1)
                .split("\0", 2)[0];
        return find(program, System.getenv());
    }

    static Optional<Path> find(String program, Map<String, String> environment) throws IOException {
        List<Path> prefixes = new ArrayList<>();
        folders(program).forEach(file -> prefixes.add(file.resolve("../..").normalize()));
        prefixes.addAll(folders(environment.get("VIRTUAL_ENV")));
        prefixes.addAll(folders(environment.get("CONDA_PREFIX")));
        folders(environment.get("HOME")).forEach(home -> prefixes.add(home.resolve(".local")));
        folders(environment.get("PATH"))
                .forEach(bin -> prefixes.add(bin.resolve("..").normalize()));
        List<Path> sites = new ArrayList<>(folders(environment.get("PYTHONPATH")));
        for (Path prefix : prefixes) {
            for (Path python : matching(prefix.resolve("lib"), "python3*")) {
                sites.addAll(matching(python, "{site,dist}-packages"));
            }
        }
        for (Path site : sites) {
            // By name, so that the wheel for the oldest CUDA comes first. It works with newer drivers too.
            for (Path wheel : matching(site, ".nixl*.mesonpy.libs")) {
                if (Files.exists(wheel.resolve(NixlLibrary.FILE))) {
                    return Optional.of(wheel.resolve(NixlLibrary.FILE));
                }
            }
        }
        return Optional.empty();
    }

    /** The absolute paths in a list. A relative one would load code from wherever the process was started. */
    private static List<Path> folders(@Nullable String list) {
        List<Path> folders = new ArrayList<>();
        for (String entry : Objects.requireNonNullElse(list, "").split(":", -1)) {
            try {
                if (entry.startsWith("/")) {
                    folders.add(Path.of(entry));
                }
            } catch (InvalidPathException e) {
                // The JVM's encoding of file names cannot express it, so it could not load a library from there.
            }
        }
        return folders;
    }

    private static List<Path> matching(Path folder, String glob) throws IOException {
        List<Path> found = new ArrayList<>();
        if (Files.isDirectory(folder) && Files.isReadable(folder)) {
            try (DirectoryStream<Path> entries = Files.newDirectoryStream(folder, glob)) {
                entries.forEach(found::add);
            }
        }
        found.sort(null);
        return found;
    }
}
