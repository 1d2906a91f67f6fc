package io.kvbridge.kv;

import io.kvbridge.Slice;
import java.util.ArrayList;
import java.util.List;

/**
 * Heads of one section that go from one prefill rank to one decode rank, in every layer of a kind that both have.
 *
 * @param section the position among the block's sections, or {@link #WHOLE_BLOCKS}
 */
record Route(Shard prefill, Shard decode, LayerKind kind, int section, int fromHead, int toHead) {
    static final int WHOLE_BLOCKS = -1;

    /** Routes that fill every byte of a decode rank exactly once. */
    static List<Route> into(Shard decode, List<Shard> prefill) {
        int prefillSize = prefill.getFirst().parallelism().tensorSize();
        List<Route> routes = new ArrayList<>();
        for (int first = 0; first < prefill.size(); first += prefillSize) {
            List<Shard> stage = prefill.subList(first, first + prefillSize);
            for (LayerKind kind : decode.kinds()) {
                Shard any = stage.getFirst();
                if (any.planesBefore(kind, decode.firstLayer) < any.planesBefore(kind, decode.endLayer)) {
                    addRoutes(stage, decode, kind, routes);
                }
            }
        }
        return List.copyOf(routes);
    }

    private static void addRoutes(List<Shard> stage, Shard decode, LayerKind kind, List<Route> routes) {
        int decodeSize = decode.parallelism().tensorSize();
        int tensorRank = decode.rank() % decodeSize;
        if (decodeSize == stage.size()) {
            routes.add(new Route(stage.get(tensorRank), decode, kind, WHOLE_BLOCKS, 0, 0));
            return;
        }
        List<Section> wanted = decode.sections(kind);
        for (int index = 0; index < wanted.size(); index++) {
            Section section = wanted.get(index);
            // Where both sides repeat a head, its readers spread evenly over its copies.
            int copies = Math.max(1, stage.size() / section.modelHeads());
            int readers = Math.max(1, decodeSize / section.modelHeads());
            int copy = tensorRank % readers * copies / readers;
            for (int head = section.firstHead(); head < section.endHead(); ) {
                Shard source = stage.get(head * stage.size() / section.modelHeads() + copy);
                int end = Math.min(
                        section.endHead(), source.sections(kind).get(index).endHead());
                routes.add(new Route(source, decode, kind, index, head, end));
                head = end;
            }
        }
    }

    /** Narrows whole blocks of one of the two ends to this route's heads. */
    <S extends Slice<S>> S heads(Shard end, S blocks) {
        return section == WHOLE_BLOCKS
                ? blocks
                : end.sections(kind).get(section).select(blocks, fromHead, toHead);
    }
}
