package io.kvbridge.hwprofiles.report;

import io.kvbridge.hwprofiles.profile.BadInputException;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;

/** A file of the code that ran, and its SHA-256. */
public record Artifact(String name, String sha256) {
    /** The class path and module path of this JVM, which its workers share, or else the image that holds the code. */
    public static List<Artifact> running() {
        String entries = System.getProperty("java.class.path", "")
                + File.pathSeparator
                + System.getProperty("jdk.module.path", "");
        List<Artifact> found = new ArrayList<>();
        for (String entry : entries.split(File.pathSeparator, -1)) {
            if (!entry.isEmpty() && Files.exists(Path.of(entry))) {
                List<Artifact> jars = under(Path.of(entry));
                found.addAll(jars.isEmpty() ? List.of(of(Path.of(entry))) : jars);
            }
        }
        if (found.isEmpty()) {
            found.add(of(Path.of(System.getProperty("java.home"), "lib", "modules")));
        }
        found.sort(Comparator.comparing(Artifact::name));
        return found;
    }

    /** A file itself, or every jar under a folder. */
    public static List<Artifact> under(Path path) {
        if (!Files.isDirectory(path)) {
            return List.of(of(path));
        }
        return files(path).stream()
                .filter(file -> file.toString().endsWith(".jar") && !file.endsWith("jrt-fs.jar"))
                .map(Artifact::of)
                .toList();
    }

    /** A folder of classes is hashed as the names and contents of its files. */
    private static Artifact of(Path path) {
        try (DigestOutputStream digest =
                new DigestOutputStream(OutputStream.nullOutputStream(), MessageDigest.getInstance("SHA-256"))) {
            if (Files.isDirectory(path)) {
                for (Path file : files(path)) {
                    digest.write((path.relativize(file) + "\0" + of(file).sha256()).getBytes(StandardCharsets.UTF_8));
                }
            } else {
                try (InputStream in = Files.newInputStream(path)) {
                    in.transferTo(digest);
                }
            }
            return new Artifact(
                    String.valueOf(path.getFileName()),
                    HexFormat.of().formatHex(digest.getMessageDigest().digest()));
        } catch (IOException e) {
            throw unreadable(path, e);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JDK has SHA-256", e);
        }
    }

    private static List<Path> files(Path folder) {
        try (Stream<Path> all = Files.walk(folder.toRealPath())) {
            Path real = folder.toRealPath();
            return all.filter(Files::isRegularFile)
                    .map(file -> folder.resolve(real.relativize(file)))
                    .sorted()
                    .toList();
        } catch (IOException | UncheckedIOException e) {
            throw unreadable(folder, e);
        }
    }

    private static BadInputException unreadable(Path path, Exception cause) {
        return new BadInputException(
                "cannot read the artifact " + path + ": " + (Files.exists(path) ? cause : "it does not exist"));
    }
}
