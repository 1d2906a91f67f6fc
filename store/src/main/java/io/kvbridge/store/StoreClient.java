package io.kvbridge.store;

import io.kvbridge.Bridge;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.View;
import io.kvbridge.kv.EntryLayout;
import io.kvbridge.kv.Slots;
import io.kvbridge.store.internal.client.Cluster;
import io.kvbridge.store.internal.client.Errand;
import io.kvbridge.store.internal.client.Exchange;
import io.kvbridge.store.internal.client.Plan;
import io.kvbridge.store.internal.client.Search;
import io.kvbridge.store.internal.client.Survey;
import java.time.Duration;

/**
 * An engine's way to a store. Make one for each bridge, and share it between threads. The bridge need not
 * listen.
 *
 * <p>Every call returns at once, and ends by its timeout, which is at most a day. Trouble with a node is a miss,
 * and never an exception. A node that does not answer is then skipped, and asked in the background until it
 * does.
 */
public final class StoreClient implements AutoCloseable {
    private static final Duration DEFAULT_HOLD = Duration.ofSeconds(30);

    private final Cluster cluster;

    private StoreClient(Cluster cluster) {
        this.cluster = cluster;
    }

    /**
     * A client that gives a node two seconds to answer, and uses any path. It connects only when a call needs to.
     * The caller closes the members.
     */
    public static StoreClient of(Bridge bridge, Members members) {
        return of(bridge, members, Cluster.DEFAULT_ANSWER_TIMEOUT, Options.defaults());
    }

    /**
     * As {@link #of(Bridge, Members)}.
     *
     * @param answerTimeout how long a node may take to answer before it is skipped. Copies, and reads from its lower
     *     tiers, have the whole of a call's timeout
     * @param copies the options of the transfers, such as a required path. Their timeout is replaced by the call's
     */
    public static StoreClient of(Bridge bridge, Members members, Duration answerTimeout, Options copies) {
        return new StoreClient(new Cluster(bridge, members, answerTimeout, copies));
    }

    /**
     * Asks how long a prefix the nodes have in memory or on disk. It holds nothing, promises nothing, and does not
     * count as a use.
     */
    public Prefix peek(Keys keys, Duration timeout) {
        return Search.start(cluster, keys.stretch, keys.entryTokens, keys.layout, timeout, null);
    }

    /**
     * As {@link #peek}, for entries that need not follow each other: a key is {@linkplain Batch#done done} if a node
     * has it. It succeeds if every node answered, however many entries are absent.
     */
    public Batch peekEach(Keys keys, Duration timeout) {
        return Survey.start(cluster, keys.stretch, timeout);
    }

    /** As {@link #lookup(Keys, Duration, Duration)}, with a hold of 30 seconds. */
    public Prefix lookup(Keys keys, Duration timeout) {
        return lookup(keys, timeout, DEFAULT_HOLD);
    }

    /**
     * Finds the longest prefix, and holds it in the nodes' memory until the result is closed or the hold runs out.
     * Any client can get those entries meanwhile, unless a node is lost or they are removed.
     *
     * <p>Entries in lower tiers are read into memory first, for as long as the timeout allows. With windows or
     * recurrent state, the prefix ends where they were stored whole.
     *
     * @param hold at most a day. To keep a prefix for a while, give a long hold and leave the result open
     */
    public Prefix lookup(Keys keys, Duration timeout, Duration hold) {
        return Search.start(
                cluster, keys.stretch, keys.entryTokens, keys.layout, timeout, Cluster.checked(hold, "a hold"));
    }

    /**
     * Reads each entry into the view's block at the same position, plane after plane. It needs no look-up, and fails
     * with {@link io.kvbridge.Reason#MISSED} if an entry is absent. Keep the view's lease open until the batch has
     * settled. The blocks of entries that are not {@linkplain Batch#done done} are then undefined.
     *
     * @throws IllegalArgumentException if the view has not one block of the entries' size for each key
     */
    public Batch get(Keys keys, View to, Duration timeout) {
        return Exchange.start(cluster, Plan.of(keys.stretch, keys.entryBytes, to, false), timeout);
    }

    /**
     * Stores each block of the view under the key at the same position. Entries that the store has, or is being
     * given, move no bytes. It fails with {@link io.kvbridge.Reason#BUSY} if a node has no room. Keep the view's
     * lease open, and its bytes unchanged, until the batch has settled.
     *
     * @throws IllegalArgumentException as {@link #get(Keys, View, Duration)} does
     */
    public Batch put(Keys keys, View from, Duration timeout) {
        return Exchange.start(cluster, Plan.of(keys.stretch, keys.entryBytes, from, true), timeout);
    }

    /**
     * Fills this rank's slots, but for what they are {@linkplain Slots#skipping skipping}. The slots may close at
     * once. If a window or state is missing, no key is done.
     *
     * @param keys from the prompt's first token, of a namespace that was made from an {@link EntryLayout}
     * @param slots claimed for the tokens of the prefix
     * @throws IllegalArgumentException if the slots have more tokens than the keys, or do not fit the layout
     * @throws io.kvbridge.ConflictException if a block is still being loaded
     */
    public Batch get(Keys keys, Slots slots, Duration timeout) {
        Cluster.checked(timeout, "a timeout");
        return Exchange.start(cluster, Plan.of(keys.stretch, layoutOf(keys).loading(slots), false), timeout);
    }

    /**
     * Stores this rank's share of the whole entries in the slots, but for what they are skipping. Every rank makes
     * the same call, and the entries appear once all have, within the first one's timeout. Windows and recurrent
     * state are stored only if the slots end where an entry does. The slots may close at once; do not change their
     * bytes until the batch has settled.
     *
     * @throws IllegalArgumentException as {@link #get(Keys, Slots, Duration)} does
     */
    public Batch put(Keys keys, Slots slots, Duration timeout) {
        Cluster.checked(timeout, "a timeout");
        return Exchange.start(cluster, Plan.of(keys.stretch, layoutOf(keys).saving(slots), true), timeout);
    }

    private static EntryLayout layoutOf(Keys keys) {
        if (keys.layout == null) {
            throw new IllegalArgumentException(
                    "slots need keys from Namespace.of(EntryLayout), and these are for plain bytes");
        }
        return keys.layout;
    }

    /**
     * Deletes the entries from every node and tier, with the windows and state that end at any of them. It succeeds
     * only if all the members did so.
     */
    public Operation remove(Keys keys, Duration timeout) {
        return Errand.remove(cluster, keys.stretch, keys.layout, timeout);
    }

    /** Says that these entries will not be asked for again, so that they are evicted before any other. */
    public Operation willNotReturn(Keys keys, Duration timeout) {
        return Errand.demote(cluster, keys.stretch, timeout);
    }

    /** Asks a node for its figures. */
    public NodeStatus status(String address, Duration timeout) {
        return Errand.status(cluster, address, timeout);
    }

    /**
     * Has a node do as {@link StoreNode#drain} does. Its entries go to this client's other members, or, if there are
     * none, to the node's own.
     */
    public NodeStatus drain(String address, Duration timeout) {
        return Errand.drain(cluster, address, timeout);
    }

    /**
     * Stops asking after skipped nodes. Calls in flight go on, and later ones throw {@link IllegalStateException}.
     */
    @Override
    public void close() {
        cluster.close();
    }
}
