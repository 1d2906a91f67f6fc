package io.kvbridge.kv;

import io.kvbridge.Grant;
import io.kvbridge.Operation;
import io.kvbridge.Ticket;
import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.stream.Stream;

/** A write grant whose slots are usable only once a local restore has succeeded too. */
final class RestoringGrant extends AllOf implements Grant {
    private final Grant grant;

    RestoringGrant(Grant grant, List<Operation> restores) {
        super(Stream.concat(Stream.of(grant), restores.stream()).toList());
        this.grant = grant;
    }

    @Override
    public Ticket ticket() {
        return grant.ticket();
    }

    @Override
    public CompletionStage<List<String>> notes() {
        return grant.notes();
    }
}
