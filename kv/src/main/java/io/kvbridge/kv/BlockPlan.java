package io.kvbridge.kv;

import io.kvbridge.kv.Section.Content;
import io.kvbridge.kv.internal.Axis;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Lays out one rank's blocks for one kind of layer, as its {@link CacheLayout} says. */
final class BlockPlan {
    final List<Section> sections = new ArrayList<>();
    int planes;
    long blockBytes;

    private final CacheLayout layout;
    private final int tensorSize;
    private final int tensorRank;
    /** How much of the current plane's block is taken. */
    private long end;

    BlockPlan(CacheLayout layout, LayerKind kind, List<Integer> layers, int tensorSize, int tensorRank) {
        this.layout = layout;
        this.tensorSize = tensorSize;
        this.tensorRank = tensorRank;
        ModelGeometry model = layout.model();
        boolean apart = keysAndValuesApart(layout, kind);
        boolean planePerLayer = model.uniform();
        for (int layer : layers) {
            if (kind == LayerKind.RECURRENT) {
                addState(layer, Objects.requireNonNull(model.state(layer)));
            }
            for (List<Content> parts : tensors(layer, kind)) {
                addTokens(parts);
                if (apart) {
                    endPlane();
                }
            }
            if (planePerLayer && !apart) {
                endPlane();
            }
        }
        if (!planePerLayer) {
            endPlane();
        }
    }

    static boolean keysAndValuesApart(CacheLayout layout, LayerKind kind) {
        return kind != LayerKind.RECURRENT
                && !layout.fused
                && !layout.model().latent()
                && layout.model().uniform();
    }

    /** Each part is a tensor, except that a fused layout joins all the parts that belong to the KV heads. */
    private Collection<List<Content>> tensors(int layer, LayerKind kind) {
        Map<String, List<Content>> tensors = new LinkedHashMap<>();
        for (CachedPart part : layout.model().parts(layer)) {
            String name = part.name().replaceFirst("^key", "k").replaceFirst("^value", "v");
            if (part.kind() == kind) {
                tensors.computeIfAbsent(layout.fused && !name.equals(part.name()) ? "kv" : name, _ -> new ArrayList<>())
                        .add(new Content(layer, name, part.type(), part.heads(), part.values(), part.tokensPerEntry()));
            }
        }
        return tensors.values();
    }

    /** Adds parts that have the same heads and entries. Within each head, one part follows the other. */
    private void addTokens(List<Content> parts) {
        int heads = share("KV heads", parts.getFirst());
        int rows = layout.blockTokens() / parts.getFirst().tokensPerEntry();
        long headBytes = parts.stream().mapToLong(Content::headBytes).sum();
        long offset = end;
        for (Content part : parts) {
            add(
                    part,
                    offset,
                    new Axis(Axis.TOKEN, rows, 1, layout.headsOutermost ? headBytes : heads * headBytes),
                    new Axis(Axis.HEAD, heads, 1, layout.headsOutermost ? rows * headBytes : headBytes),
                    part.type().bytes());
            offset += part.headBytes();
        }
        end += headBytes * heads * rows;
    }

    private void addState(int layer, RecurrentState state) {
        List<Content> channels = new ArrayList<>();
        for (RecurrentState.Heads group : state.channels()) {
            channels.add(new Content(
                    layer, "conv." + channels.size(), state.channelType(), group.count(), group.values(), 0));
        }
        if (state.history() > 0) {
            addInputs(channels, state.history());
        }
        RecurrentState.Heads matrices = state.matrices();
        addInputs(List.of(new Content(layer, "state", state.matrixType(), matrices.count(), matrices.values(), 0)), 1);
    }

    /** Adds {@code [input][channel]} or {@code [channel][input]}, whose channels are the parts one after another. */
    private void addInputs(List<Content> parts, int inputs) {
        String what = "recurrent heads or groups";
        long rowBytes = parts.stream()
                .mapToLong(part -> part.headBytes() * share(what, part))
                .sum();
        long spread = layout.headsOutermost ? inputs : 1;
        long offset = end;
        for (Content part : parts) {
            int heads = share(what, part);
            add(
                    part,
                    offset,
                    new Axis(
                            Section.INPUT,
                            inputs,
                            1,
                            layout.headsOutermost ? part.type().bytes() : rowBytes),
                    new Axis(Axis.HEAD, heads, 1, spread * part.headBytes()),
                    spread * part.type().bytes());
            offset += spread * part.headBytes() * heads;
        }
        end += rowBytes * inputs;
    }

    private void add(Content part, long offset, Axis rows, Axis heads, long valueStride) {
        int firstHead = tensorRank * part.modelHeads() / tensorSize;
        sections.add(new Section(
                part, planes, firstHead, offset, rows, heads, new Axis(Section.VALUE, part.values(), 1, valueStride)));
    }

    private void endPlane() {
        blockBytes = end;
        end = 0;
        planes++;
    }

    private int share(String what, Content part) {
        int heads = part.modelHeads();
        if (heads % tensorSize != 0 && tensorSize % heads != 0) {
            throw new IllegalArgumentException("the model's " + heads + " " + what + " cannot be split between "
                    + tensorSize + " tensor-parallel ranks: one number must divide the other");
        }
        return Math.max(1, heads / tensorSize);
    }
}
