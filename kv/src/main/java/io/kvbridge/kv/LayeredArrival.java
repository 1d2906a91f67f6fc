package io.kvbridge.kv;

import io.kvbridge.Operation;
import java.util.List;

/** An exchange as its decode rank sees it: whole, or a layer at a time. */
final class LayeredArrival extends AllOf implements Arrival {
    private final Exchange exchange;

    LayeredArrival(Exchange exchange) {
        super(exchange.members(), exchange.copies(), exchange.failure());
        this.exchange = exchange;
    }

    @Override
    public Operation layer(int layer) {
        return new AllOf(exchange.members(layer), List.of(), exchange.failure());
    }
}
