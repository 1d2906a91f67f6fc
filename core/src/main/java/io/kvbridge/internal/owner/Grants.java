package io.kvbridge.internal.owner;

import io.kvbridge.Grant;
import io.kvbridge.Reason;
import io.kvbridge.internal.memory.ViewImpl;
import io.kvbridge.internal.op.Operations;
import io.kvbridge.internal.value.Address;
import io.kvbridge.internal.value.GrantId;
import io.kvbridge.internal.value.GrantTicket;
import io.kvbridge.internal.value.OptionsImpl;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.TransferFrame;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/** A bridge's live grants, and how the most recent ones ended. */
public final class Grants {
    private static final int REMEMBERED = 4096;

    /** A random value that tells this bridge from any other, and from itself after a restart. */
    final long incarnation;

    private final Operations operations;
    private final @Nullable Address address;
    private final RandomGenerator random;
    private final Map<GrantId, GrantOp> live = new HashMap<>();
    private final LinkedHashMap<GrantId, Reason> ended = new LinkedHashMap<>();

    /** {@code address} is what tickets carry; null if the bridge does not listen. */
    public Grants(Operations operations, @Nullable Address address, RandomGenerator random) {
        this.operations = operations;
        this.address = address;
        this.random = random;
        incarnation = random.nextLong();
    }

    /** Call it without the lock. */
    public Grant start(OptionsImpl options, boolean writable, List<ViewImpl> views) {
        if (address == null) {
            throw new IllegalStateException("a bridge must listen in order to grant; see Settings.listen");
        }
        GrantId id = new GrantId(random.nextLong(), random.nextLong());
        GrantOp grant =
                new GrantOp(operations, this, options, GrantTicket.of(address, incarnation, id, writable, views));
        return operations.start(() -> {
            grant.begin(views);
            live.put(id, grant);
            return grant;
        });
    }

    @Nullable
    GrantOp find(TransferFrame.Open open) {
        return open.incarnation() == incarnation ? live.get(open.grant()) : null;
    }

    void ended(GrantId id, Reason reason) {
        live.remove(id);
        ended.put(id, reason);
        if (ended.size() > REMEMBERED) {
            ended.pollFirstEntry();
        }
    }

    /** The refusal of a ticket that names no live grant. */
    Result stale(TransferFrame.Open open) {
        String cause = open.incarnation() == incarnation
                ? howItEnded(ended.get(open.grant()))
                : "the ticket is from another bridge, or from before a restart";
        return Result.failure(Reason.STALE_TICKET, cause);
    }

    private static String howItEnded(@Nullable Reason reason) {
        if (reason == null) {
            return "the grant is unknown, or ended too long ago to say how";
        } else if (reason == Reason.NONE) {
            return "the grant has already been used";
        } else if (reason == Reason.TIMED_OUT) {
            return "the grant has expired; give it a longer Options.timeout";
        } else if (reason == Reason.CANCELLED) {
            return "the grant was cancelled by its owner";
        } else if (reason == Reason.CLOSED) {
            return "the grant's pool has retired, or its bridge is closing";
        }
        return "the grant has already failed, with " + reason;
    }
}
