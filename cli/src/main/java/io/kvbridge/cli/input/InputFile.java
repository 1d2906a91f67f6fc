package io.kvbridge.cli.input;

import io.kvbridge.cli.console.Failure;
import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Objects;
import java.util.zip.ZipException;

/** Turns whatever goes wrong while a user's file is read into one line that names the option, the file and the cause. */
final class InputFile {
    private InputFile() {}

    /** Throws {@link IllegalArgumentException} for content that it refuses. */
    interface Reader<T> {
        T read(Path file) throws IOException;
    }

    static <T> T read(String option, Path file, Reader<T> reader) {
        try {
            return reader.read(file);
        } catch (IOException e) {
            throw refusal(option, file, e);
        } catch (UncheckedIOException e) {
            throw refusal(option, file, Objects.requireNonNull(e.getCause()));
        } catch (IllegalArgumentException e) {
            throw Failure.usage(option + " " + file + ": " + e.getMessage());
        }
    }

    private static Failure refusal(String option, Path file, IOException e) {
        String cause = switch (e) {
            case NoSuchFileException missing -> "no such file" + ifOther(file, missing.getFile());
            case AccessDeniedException denied -> "permission denied" + ifOther(file, denied.getFile());
            case EOFException _ -> "the gzip file is cut short";
            case ZipException _ -> "the gzip file is damaged: " + e.getMessage();
            default -> String.valueOf(e.getMessage());
        };
        return Failure.usage(option + " " + file + ": " + cause);
    }

    /** The user may have named a folder, and the trouble be with a file inside it. */
    private static String ifOther(Path named, String opened) {
        return named.toString().equals(opened) ? "" : ": " + opened;
    }
}
