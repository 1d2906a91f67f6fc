package io.kvbridge.store.internal.client;

import io.kvbridge.store.Batch;
import io.kvbridge.store.internal.key.Stretch;
import java.time.Duration;

/** A peek at every key, whatever the holes between them. */
public final class Survey extends Job implements Batch {
    private final Sweep sweep;
    private final int count;

    private Survey(Cluster cluster, Stretch keys, Duration timeout) {
        super(cluster, timeout);
        sweep = new Sweep(this, keys, null);
        count = keys.size();
    }

    public static Batch start(Cluster cluster, Stretch keys, Duration timeout) {
        cluster.requireOpen();
        Survey survey = new Survey(cluster, keys, timeout);
        survey.step(() -> survey.sweep.findEach(() -> {}));
        return survey;
    }

    @Override
    public boolean done(int position) {
        return poll().isPresent() && position < count && sweep.tier(position) != null;
    }

    @Override
    public int leading() {
        return poll().isPresent() ? sweep.leading() : 0;
    }
}
