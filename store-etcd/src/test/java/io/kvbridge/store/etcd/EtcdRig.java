package io.kvbridge.store.etcd;

import io.kvbridge.store.Member;
import io.kvbridge.store.Members;
import io.kvbridge.store.testing.EtcdServer;
import io.kvbridge.store.testing.Wait;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.io.TempDir;

/** Closes what a test opened, the last first. */
abstract class EtcdRig {
    static final Timing QUICK =
            new Timing(Duration.ofSeconds(3), Duration.ofSeconds(2), Duration.ofSeconds(1), Duration.ofMillis(500));
    /** Within a test, only a goodbye takes a node out. */
    static final Timing LENIENT = new Timing(QUICK.request(), QUICK.lease(), Duration.ofHours(1), QUICK.watch());

    static final Member A = Member.of("a.invalid:7000", 1);
    static final Member B = Member.of("[::1]:7000", 2.5);

    @TempDir
    Path folder;

    private final Deque<AutoCloseable> opened = new ArrayDeque<>();

    @AfterEach
    void leavesNoThread() throws Exception {
        while (!opened.isEmpty()) {
            opened.pop().close();
        }
        Wait.until(
                "the threads have ended",
                () -> Thread.getAllStackTraces().keySet().stream()
                        .noneMatch(thread -> thread.getName().startsWith("kvbridge-etcd")));
    }

    <T extends AutoCloseable> T own(T resource) {
        opened.push(resource);
        return resource;
    }

    Members open(Timing timing, URI... endpoints) throws IOException {
        return own(EtcdMembers.open(Etcd.at(List.of(endpoints), "test"), timing));
    }

    static void await(Members members, Member... nodes) {
        Wait.until(
                "the members are " + List.of(nodes),
                () -> Set.copyOf(members.current()).equals(Set.of(nodes)));
    }

    static void awaitKey(EtcdServer etcd, Member node, boolean there) {
        Wait.until("etcd " + (there ? "has " : "lacks ") + node, () -> {
            try {
                return etcd.etcdctl("get", "kvbridge/test/nodes/" + node).isEmpty() != there;
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        });
    }
}
