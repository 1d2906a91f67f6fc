package io.kvbridge.transport.rdma.verbs;

import io.kvbridge.bindings.Errno;
import io.kvbridge.bindings.generated.verbs.verbs_h;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** A call into libibverbs failed. */
public final class VerbsException extends IOException {
    private static final long serialVersionUID = 1;
    private static final String MEMLOCK = "Max locked memory";

    private final int errno;

    VerbsException(String call, int errno) {
        super(call + " failed: " + Errno.describe(errno) + memlockAdvice(errno));
        this.errno = errno;
    }

    /** Whether memory or descriptors ran short, so that the same call may work later. */
    public boolean shortage() {
        return Errno.isShortage(errno);
    }

    /** For the calls that return 0 or an {@code errno}. */
    static void check(String call, int result) throws VerbsException {
        if (result != 0) {
            throw new VerbsException(call, Math.abs(result));
        }
    }

    /** Regions and queues are all pinned, and the kernel reports the limit on that as a lack of memory or of rights. */
    private static String memlockAdvice(int errno) {
        if (errno != verbs_h.ENOMEM() && errno != verbs_h.EPERM()) {
            return "";
        }
        String limit;
        try (Stream<String> limits = Files.lines(Path.of("/proc/self/limits"))) {
            limit = limits.filter(line -> line.startsWith(MEMLOCK))
                    .map(line -> line.substring(MEMLOCK.length()).strip().split(" ", 2)[0])
                    .findFirst()
                    .orElse("unknown");
        } catch (IOException | UncheckedIOException e) {
            limit = "unknown";
        }
        return limit.equals("unlimited")
                ? "; the memlock limit is unlimited, so the host or the device is out of resources"
                : "; the memlock limit (RLIMIT_MEMLOCK) is " + limit + " bytes, and each device counts a pool anew:"
                        + " raise it with 'ulimit -l unlimited', LimitMEMLOCK=infinity in a systemd unit,"
                        + " or the IPC_LOCK capability in a container";
    }
}
