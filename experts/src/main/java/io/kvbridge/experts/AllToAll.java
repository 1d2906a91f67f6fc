package io.kvbridge.experts;

import io.kvbridge.Bridge;
import io.kvbridge.Call;
import io.kvbridge.Grant;
import io.kvbridge.Lease;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Pool;
import io.kvbridge.Request;
import io.kvbridge.Service;
import io.kvbridge.Ticket;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * In each round, every rank has a parcel of rows for every rank, even if it is empty. A rank grants its rows.
 * Each peer asks it for the ticket and the rows' labels, and then reads them.
 *
 * <p>A peer is lost once any of that fails, and stays lost. It is refused from then on, so if it is still alive
 * it loses this rank too.
 */
final class AllToAll implements AutoCloseable {
    private static final String SERVICE = "experts/1";

    /** Rows of one length, each with a number that says what it is. */
    record Parcel(List<Long> labels, List<byte[]> rows) {
        Parcel() {
            this(new ArrayList<>(), new ArrayList<>());
        }

        void add(long label, byte[] row) {
            labels.add(label);
            rows.add(row);
        }
    }

    private record Key(long round, int peer) {}

    /** A parcel that has been posted or asked for, until its peer has read it or is lost. */
    private static final class Posting {
        final CompletableFuture<byte[]> notice = new CompletableFuture<>();
        final CompletableFuture<Boolean> over = new CompletableFuture<>();

        @Nullable
        Grant grant;
    }

    private final Bridge bridge;
    private final int rank;
    private final Pool pool;
    private final Duration timeout;
    private final String tag;
    private final Service service;
    private final Map<Key, Posting> postings = new HashMap<>();
    private final Map<Integer, String> lost = new TreeMap<>();
    private final Set<String> paths = new TreeSet<>();

    /** Ranks whose tags differ refuse each other's rows. */
    AllToAll(Bridge bridge, int rank, Pool pool, Duration timeout, String tag) {
        this.bridge = bridge;
        this.rank = rank;
        this.pool = pool;
        this.timeout = timeout;
        this.tag = tag;
        service = bridge.serve(SERVICE, this::answer);
    }

    /**
     * Returns the parcel of each rank that is not lost, by rank. It does not wait until the peers have read theirs.
     */
    Map<Integer, Parcel> exchange(long round, List<String> addresses, List<Parcel> outgoing, int rowBytes) {
        Map<Integer, Request> asked = new TreeMap<>();
        for (int peer = 0; peer < addresses.size(); peer++) {
            if (peer != rank && !lost().containsKey(peer)) {
                post(new Key(round, peer), outgoing.get(peer), rowBytes);
                byte[] question = ByteBuffer.allocate(Long.BYTES + Integer.BYTES)
                        .putLong(round)
                        .putInt(rank)
                        .array();
                asked.put(peer, bridge.request(addresses.get(peer), SERVICE, question, Options.within(timeout)));
            }
        }
        Map<Integer, Parcel> incoming = new ConcurrentHashMap<>(Map.of(rank, outgoing.get(rank)));
        // A thread for each peer, so that a frozen one does not use up the deadlines of the others' grants.
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            asked.forEach((peer, request) -> threads.execute(() -> {
                try {
                    incoming.put(peer, fetch(request, rowBytes));
                } catch (IOException | RuntimeException e) {
                    lose(peer, e instanceof IOException ? String.valueOf(e.getMessage()) : e.toString());
                }
            }));
        }
        return new TreeMap<>(incoming);
    }

    private void post(Key key, Parcel parcel, int rowBytes) {
        Grant grant;
        // The lease closes at once. The grant holds the blocks until nothing can read them.
        try (Lease lease = lease(parcel.rows().size())) {
            int[] blocks = lease.blocks();
            for (int row = 0; row < blocks.length; row++) {
                pool.block(0, blocks[row])
                        .copyFrom(MemorySegment.ofArray(parcel.rows().get(row)));
            }
            grant = bridge.grantRead(options(rowBytes), lease.view().bytes(0, rowBytes));
        }
        byte[] ticket = grant.ticket().encode().getBytes(StandardCharsets.US_ASCII);
        ByteBuffer notice = ByteBuffer.allocate(Integer.BYTES + parcel.labels().size() * Long.BYTES + ticket.length)
                .putInt(parcel.labels().size());
        parcel.labels().forEach(notice::putLong);
        Posting posting;
        synchronized (this) {
            if (lost.containsKey(key.peer())) {
                grant.cancel();
                return;
            }
            posting = postings.computeIfAbsent(key, _ -> new Posting());
            posting.grant = grant;
        }
        posting.notice.complete(notice.put(ticket).array());
        var _ = grant.verdict().thenAccept(outcome -> {
            if (!outcome.succeeded()) {
                lose(key.peer(), "it did not read its rows: " + outcome.reason());
            }
            synchronized (this) {
                postings.remove(key);
            }
            posting.over.complete(true);
        });
    }

    private synchronized CompletionStage<byte[]> answer(Call call) {
        ByteBuffer question = ByteBuffer.wrap(call.message());
        Key key = new Key(question.getLong(), question.getInt());
        if (lost.containsKey(key.peer())) {
            throw givenUp();
        }
        var _ = call.abandoned().thenRun(() -> lose(key.peer(), "it stopped waiting for this rank"));
        return postings.computeIfAbsent(key, _ -> new Posting()).notice;
    }

    private Parcel fetch(Request request, int rowBytes) throws IOException {
        require(request.await());
        ByteBuffer notice = ByteBuffer.wrap(request.replyBytes().orElseThrow());
        List<Long> labels =
                Stream.generate(notice::getLong).limit(notice.getInt()).toList();
        Ticket ticket = Ticket.decode(StandardCharsets.US_ASCII.decode(notice).toString());
        try (Lease lease = lease(labels.size())) {
            Outcome outcome = bridge.read(
                            ticket, options(rowBytes), lease.view().bytes(0, rowBytes))
                    .await();
            require(outcome);
            synchronized (this) {
                paths.add(outcome.path());
            }
            return new Parcel(
                    labels,
                    Arrays.stream(lease.blocks())
                            .mapToObj(block ->
                                    pool.block(0, block).asSlice(0, rowBytes).toArray(ValueLayout.JAVA_BYTE))
                            .toList());
        }
    }

    private Options options(int rowBytes) {
        return Options.within(timeout).layout(tag + " " + rowBytes);
    }

    private Lease lease(int rows) {
        return pool.lease(rows)
                .orElseThrow(() -> new IllegalStateException("there is no room for " + rows + " more rows"));
    }

    private static void require(Outcome outcome) throws IOException {
        if (!outcome.succeeded()) {
            throw new IOException(outcome.reason() + ": " + outcome.detail());
        }
    }

    private synchronized void lose(int peer, String why) {
        lost.putIfAbsent(peer, why);
        for (Key key : List.copyOf(postings.keySet())) {
            if (key.peer() == peer) {
                Posting posting = Objects.requireNonNull(postings.remove(key));
                posting.notice.completeExceptionally(givenUp());
                if (posting.grant != null) {
                    posting.grant.cancel();
                }
            }
        }
    }

    private IllegalStateException givenUp() {
        return new IllegalStateException("rank " + rank + " has given this rank up");
    }

    synchronized Map<Integer, String> lost() {
        return new TreeMap<>(lost);
    }

    synchronized Set<String> paths() {
        return Set.copyOf(paths);
    }

    /** Waits until each peer has read its last rows, or is lost. */
    @Override
    public void close() {
        List<Posting> unread;
        synchronized (this) {
            unread = postings.values().stream()
                    .filter(posting -> posting.grant != null)
                    .toList();
        }
        unread.forEach(posting -> posting.over.join());
        service.close();
    }
}
