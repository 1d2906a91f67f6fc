package io.kvbridge.store.internal.members;

import io.kvbridge.store.Member;
import io.kvbridge.store.Members;
import io.kvbridge.store.spi.Loops;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The nodes that a name resolves to, asked for again and again on a thread of its own. */
public final class DnsMembers implements Members {
    private static final Logger LOG = LoggerFactory.getLogger(DnsMembers.class);
    private static final Duration PERIOD = Duration.ofSeconds(2);
    private static final Duration FIRST_ANSWER = Duration.ofSeconds(5);

    private final String name;
    private final int port;
    private final Resolver resolver;
    private final CountDownLatch closed = new CountDownLatch(1);
    private final CompletableFuture<Boolean> asked = new CompletableFuture<>();
    private volatile List<Member> members = List.of();
    private boolean failing;

    interface Resolver {
        InetAddress[] resolve(String name) throws UnknownHostException;
    }

    private DnsMembers(String name, int port, Resolver resolver) {
        this.name = name;
        this.port = port;
        this.resolver = resolver;
    }

    public static Members start(String name, int port) {
        return start(name, port, InetAddress::getAllByName, PERIOD);
    }

    static Members start(String name, int port, Resolver resolver, Duration period) {
        // It checks both the name and the port.
        Member _ = Member.of(name + ":" + port, 1);
        DnsMembers members = new DnsMembers(name, port, resolver);
        Thread.ofPlatform()
                .daemon()
                .name("kvbridge-members-dns")
                .start(Loops.outlastingShortages(() -> members.follow(period)));
        members.asked
                .completeOnTimeout(false, FIRST_ANSWER.toNanos(), TimeUnit.NANOSECONDS)
                .join();
        return members;
    }

    private void follow(Duration period) {
        try {
            do {
                resolve();
                asked.complete(true);
            } while (!closed.await(period.toNanos(), TimeUnit.NANOSECONDS));
        } catch (InterruptedException e) {
            LOG.warn("the nodes of {} are no longer followed: the thread was interrupted", name);
        }
    }

    private void resolve() {
        try {
            List<InetAddress> all = List.of(resolver.resolve(name));
            // A node with an address of each family must not count as two.
            boolean onlyIpv6 = all.stream().allMatch(address -> address instanceof Inet6Address);
            List<Member> found = all.stream()
                    .filter(address -> onlyIpv6 || !(address instanceof Inet6Address))
                    .map(address -> onlyIpv6 ? "[" + address.getHostAddress() + "]" : address.getHostAddress())
                    .distinct()
                    .sorted()
                    .map(host -> Member.of(host + ":" + port, 1))
                    .toList();
            if (!found.equals(members)) {
                members = found;
            }
            failing = false;
        } catch (UnknownHostException | IllegalArgumentException e) {
            if (!failing) {
                LOG.warn(
                        "{} does not resolve, so the {} nodes last known stay in use: {}",
                        name,
                        members.size(),
                        e.getMessage());
            }
            failing = true;
        }
    }

    @Override
    public List<Member> current() {
        return members;
    }

    @Override
    public void close() {
        closed.countDown();
    }
}
