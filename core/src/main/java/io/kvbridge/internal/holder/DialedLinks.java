package io.kvbridge.internal.holder;

import io.kvbridge.Reason;
import io.kvbridge.internal.observe.Outline;
import io.kvbridge.internal.op.Operations;
import io.kvbridge.internal.op.OptionWarnings;
import io.kvbridge.internal.route.LinkServices;
import io.kvbridge.internal.value.Address;
import io.kvbridge.internal.value.Result;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The links that this bridge has dialled, one for each owner. */
public final class DialedLinks {
    final LinkServices services;
    final Operations operations;
    final OptionWarnings warnings;

    /** Closed links whose two sides have yet to tell each other that their reads have stopped. */
    final Set<LinkEnd> ending = new LinkedHashSet<>();

    private final Map<Address, DialedLink> open = new LinkedHashMap<>();

    public DialedLinks(LinkServices services, Operations operations, OptionWarnings warnings) {
        this.services = services;
        this.operations = operations;
        this.warnings = warnings;
    }

    /** The link to an owner, dialled if there is none; null at the limit on peers. */
    @Nullable
    DialedLink to(Address owner) {
        DialedLink link = open.get(owner);
        int maxPeers = services.tuning().maxPeers;
        if (link == null && open.size() >= maxPeers) {
            open.values().stream()
                    .filter(other -> !other.busy())
                    .findFirst()
                    .ifPresent(idle ->
                            idle.close(Result.failure(Reason.CLOSED, "the link was idle, and made room for another")));
        }
        if (link == null && open.size() < maxPeers) {
            link = new DialedLink(this, owner);
            open.put(owner, link);
        }
        return link;
    }

    void remove(Address owner, DialedLink link) {
        open.remove(owner, link);
    }

    /** The owner's address of each link. */
    public List<String> peers() {
        return open.values().stream().map(DialedLink::peer).toList();
    }

    public OptionalDouble gbPerSecond(Address owner) {
        DialedLink link = open.get(owner);
        return link == null ? OptionalDouble.empty() : link.rate.gbPerSecond();
    }

    /** Whether a link is still connecting, so that none of its frames has gone out yet. */
    public boolean anyConnecting() {
        return open.values().stream().anyMatch(link -> !link.welcomed());
    }

    /** Whether an owner is about to hear that this side's reads have stopped, or to say so of its own. */
    public boolean anyEnding() {
        return ending.stream().anyMatch(LinkEnd::inProgress);
    }

    public void closeAll() {
        List.copyOf(open.values()).forEach(link -> link.close(Result.BRIDGE_CLOSED));
    }

    public void describe(Outline out) {
        out.list(0, "owners", List.copyOf(open.values()), link -> {
            String rate = link.rate.gbPerSecond().stream()
                    .mapToObj(measured -> String.format(Locale.ROOT, ", %.3f GB/s", measured))
                    .collect(Collectors.joining());
            out.line(
                    0,
                    "the link to " + link.peer() + ": " + link.transfers.size() + " transfers, " + link.attemptCount()
                            + " copies in flight" + rate + (link.welcomed() ? "" : ", connecting"));
        });
    }
}
