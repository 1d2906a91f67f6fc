package io.kvbridge.kv;

import io.kvbridge.Operation;
import java.util.List;
import java.util.stream.Stream;

/** An exchange as its decode rank sees it: whole, or a layer at a time. It also waits for the slots' restores. */
final class LayeredArrival extends AllOf implements Arrival {
    private final Exchange exchange;
    private final List<Operation> restores;

    LayeredArrival(Exchange exchange, List<Operation> restores) {
        super(
                Stream.concat(exchange.members().stream(), restores.stream()).toList(),
                exchange.copies(),
                exchange.failure());
        this.exchange = exchange;
        this.restores = restores;
    }

    @Override
    public Operation layer(int layer) {
        return new AllOf(
                Stream.concat(exchange.copies(layer), restores.stream()).toList(), List.of(), exchange.failure());
    }
}
