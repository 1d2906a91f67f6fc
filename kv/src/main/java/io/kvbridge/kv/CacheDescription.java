package io.kvbridge.kv;

import io.kvbridge.kv.internal.RankShape.Place;
import java.util.List;

/** One rank's cache as its engine laid it out, for {@link KvCache#adopt}. Immutable: each method returns a copy. */
public final class CacheDescription {
    final String model;
    final List<CacheGroup> groups;
    final Place place;

    private CacheDescription(String model, List<CacheGroup> groups, Place place) {
        this.model = model;
        this.groups = groups;
        this.place = place;
    }

    /**
     * The cache of an engine with one rank.
     *
     * @param model what tells these weights from others of the same shape: their name and revision, an adapter, FP8
     *     scales. Caches of different models never exchange blocks
     * @param groups in the order in which {@link KvCache#claim(int, int[]...)} takes their block tables
     */
    public static CacheDescription of(String model, List<CacheGroup> groups) {
        Checks.within(groups.size(), 1, 1024, "the number of groups");
        return new CacheDescription(Checks.name(model, "the model's name"), List.copyOf(groups), new Place(0, 1, 0, 1));
    }

    /** This rank's place among the tensor-parallel ranks of its stage. */
    public CacheDescription tensorRank(int rank, int size) {
        Checks.within(size, 1, Checks.MAX_RANKS, "the tensor-parallel size");
        Checks.within(rank, 0, size - 1, "the tensor-parallel rank");
        return new CacheDescription(model, groups, new Place(rank, size, place.stage(), place.stages()));
    }

    /** This rank's pipeline stage. An engine's ranks count stage after stage. */
    public CacheDescription stage(int stage, int stages) {
        Checks.within(stages, 1, Checks.MAX_RANKS, "the number of pipeline stages");
        Checks.within(stage, 0, stages - 1, "the pipeline stage");
        return new CacheDescription(model, groups, new Place(place.tensorRank(), place.tensorSize(), stage, stages));
    }
}
