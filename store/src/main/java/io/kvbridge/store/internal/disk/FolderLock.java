package io.kvbridge.store.internal.disk;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Keeps a second node out of a folder. The kernel lets go when the process ends, however it ends. */
final class FolderLock implements AutoCloseable {
    /** KV bytes give a prompt away, so only the node's user may read the tier's files. */
    static final FileAttribute<?> OWNER_ONLY =
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------"));

    /** Closing any descriptor of a file ends the process's lock on it, so this process must not even try twice. */
    private static final Set<Object> HELD = ConcurrentHashMap.newKeySet();

    private final Path file;
    private final Object folderIdentity;
    private final Object fileIdentity;
    private final FileChannel channel;
    private final boolean takesDirectIo;

    private FolderLock(Path file, Object folderIdentity, FileChannel channel, boolean takesDirectIo)
            throws IOException {
        this.file = file;
        this.folderIdentity = folderIdentity;
        this.fileIdentity = identity(file);
        this.channel = channel;
        this.takesDirectIo = takesDirectIo;
    }

    static FolderLock take(Path folder) throws IOException {
        Object folderIdentity = identity(folder);
        if (!HELD.add(folderIdentity)) {
            throw new IOException("it is already in use in this process, by another node or under another name");
        }
        FileChannel channel = null;
        try {
            Path file = folder.resolve("kvbridge.lock");
            channel = FileChannel.open(file, Set.of(CREATE, WRITE), OWNER_ONLY);
            // The probe opens and closes the file, so it must come before the lock.
            boolean takesDirectIo = BlockingIo.takesDirectIo(file);
            if (channel.tryLock() == null) {
                throw new IOException("it is in use by another node; give each node a folder of its own");
            }
            return new FolderLock(file, folderIdentity, channel, takesDirectIo);
        } catch (IOException | RuntimeException e) {
            try (FileChannel _ = channel) {
                throw e;
            } finally {
                HELD.remove(folderIdentity);
            }
        }
    }

    boolean takesDirectIo() {
        return takesDirectIo;
    }

    /** False once the folder has been deleted, emptied, moved or unmounted. */
    boolean stillGuardsFolder() throws IOException {
        try {
            return identity(file).equals(fileIdentity);
        } catch (NoSuchFileException gone) {
            return false;
        }
    }

    @Override
    public void close() throws IOException {
        try {
            channel.close();
        } finally {
            HELD.remove(folderIdentity);
        }
    }

    private static Object identity(Path path) throws IOException {
        return Objects.requireNonNullElse(
                Files.readAttributes(path, BasicFileAttributes.class).fileKey(), path.toRealPath());
    }
}
