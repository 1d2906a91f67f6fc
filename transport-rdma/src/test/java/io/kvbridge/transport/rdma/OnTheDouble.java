package io.kvbridge.transport.rdma;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.kvbridge.Bridge;
import io.kvbridge.Settings;
import io.kvbridge.spi.Puller;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** Gives each test a fresh verbs double, and fails it if it leaves anything behind or misuses the library. */
abstract class OnTheDouble {
    @TempDir
    Path sysfs;

    private final ArrayDeque<AutoCloseable> opened = new ArrayDeque<>();

    @BeforeEach
    void resetTheDouble() throws IOException {
        assumeTrue(VerbsDouble.available(), "needs Linux, a C compiler and libibverbs' headers");
        VerbsDouble.reset(sysfs, "");
    }

    @AfterEach
    void nothingIsLeft() throws Exception {
        if (!VerbsDouble.available()) {
            return;
        }
        VerbsDouble.set("destroy_fails", 0);
        while (!opened.isEmpty()) {
            opened.pop().close();
        }
        assertEquals(0, VerbsDouble.count("misuses"), "misuses, which standard error describes");
        Await.until("every native object is freed", () -> VerbsDouble.count("objects") == 0);
        Await.until(
                "the threads end",
                () -> Thread.getAllStackTraces().keySet().stream()
                        .noneMatch(thread -> thread.getName().startsWith("kvbridge-rdma")));
    }

    final <T extends AutoCloseable> T closedLater(T resource) {
        opened.push(resource);
        return resource;
    }

    /** Each option is {@code name=value}, without the prefix. */
    final Puller start(String... options) throws IOException {
        return closedLater((Puller) new RdmaProvider().start(Pair.options(options)));
    }

    /** A listening bridge, with no option or with a name and a value. */
    final Bridge bridge(String... option) throws IOException {
        Settings settings = Settings.defaults().listen("127.0.0.1:0").paths("rdma", "tcp");
        return closedLater(Bridge.start(option.length == 0 ? settings : settings.option(option[0], option[1])));
    }

    final Pair pair(String... options) throws IOException {
        return new Pair(start(options), start(options));
    }
}
