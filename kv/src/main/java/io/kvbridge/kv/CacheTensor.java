package io.kvbridge.kv;

import io.kvbridge.Gpu;
import io.kvbridge.kv.internal.Axis;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One of an engine's cache tensors: where it lies, its type, and its named axes. It owns no memory. Immutable: each
 * method returns a changed copy. A tensor needs a {@link #type}, its {@link #layers} and a {@code block} axis.
 *
 * {@snippet :
 * CacheTensor.in(memory, 0).type("bfloat16", 2).layers(7).splitByHead(8)
 *         .axis("block", 512, 65536).axis("token", 16, 4096).axis("head", 8, 512)
 *         .axis("kv", 2, 256).axis("value", 128, 2);
 * }
 */
public final class CacheTensor {
    static final int EVENLY = -1;

    private static final int MAX_AXES = 16;
    private static final int MAX_SIZE = 1 << 26;
    private static final long MAX_STRIDE = 1L << 46;
    private static final int MAX_LAYER = 1 << 16;

    // These change only in a fresh copy, before anybody else sees it.
    final @Nullable MemorySegment allocation;
    final @Nullable Gpu gpu;
    final long address;
    String type = "";
    int valueBytes;
    String part = "";
    List<Integer> layers = List.of();
    List<Axis> axes = List.of();
    /** 0 until the engine has said how the heads are split. */
    int modelHeads;

    int firstHead;
    int tokensPerEntry = 1;

    private CacheTensor(@Nullable MemorySegment allocation, @Nullable Gpu gpu, long address) {
        this.allocation = allocation;
        this.gpu = gpu;
        this.address = address;
    }

    /**
     * A tensor in host memory, whose first value lies this far into an allocation. Give the whole allocation, since
     * tensors that interleave are registered together.
     */
    public static CacheTensor in(MemorySegment allocation, long offsetBytes) {
        if (!allocation.isNative() || offsetBytes < 0 || offsetBytes >= allocation.byteSize()) {
            throw new IllegalArgumentException("a tensor must begin within native memory, but begins at byte "
                    + offsetBytes + " of " + allocation.byteSize() + (allocation.isNative() ? "" : " on the heap"));
        }
        return new CacheTensor(allocation, null, allocation.address() + offsetBytes);
    }

    /** A tensor on a GPU, whose first value lies at this device pointer. */
    public static CacheTensor on(Gpu gpu, long address) {
        return new CacheTensor(null, Objects.requireNonNull(gpu), address);
    }

    /**
     * The type of a value, under any name that both sides use. Values are copied and never converted. For packed
     * entries, such as {@code fp8_ds_mla} or {@code nvfp4}, name the packing and count bytes as values.
     */
    public CacheTensor type(String name, int bytesPerValue) {
        return with(copy -> {
            copy.type = Checks.name(name, "a type's name");
            copy.valueBytes = Checks.within(bytesPerValue, 1, MAX_SIZE, "the size of a value");
        });
    }

    /**
     * The model's number of the layer, or one for each position of a {@code layer} axis. Number a draft model's layers
     * after its target's.
     */
    public CacheTensor layers(int... numbers) {
        return with(copy -> copy.layers = IntStream.of(numbers)
                .mapToObj(number -> Checks.within(number, 0, MAX_LAYER, "a layer's number"))
                .toList());
    }

    /**
     * Adds an axis. The names {@code block}, {@code layer}, {@code kv} (keys, then values), {@code head} and
     * {@code token} have their plain meanings. Any other, such as {@code value}, must have the same name and size on
     * both sides. Axes come in any order, except that those of one name are the digits of one index, outermost first.
     */
    public CacheTensor axis(String name, int size, long strideBytes) {
        Checks.within(axes.size() + 1, 1, MAX_AXES, "the number of axes");
        Checks.within(size, 1, MAX_SIZE, "the size of the axis '" + Checks.name(name, "an axis's name") + "'");
        if (strideBytes < 0 || strideBytes > MAX_STRIDE / size) {
            throw new IllegalArgumentException("the axis '" + name + "' needs a stride of 0 or more, and may cover at"
                    + " most 64 TiB, but has " + size + " strides of " + strideBytes + " bytes");
        }
        if ((long) size(name) * size > MAX_SIZE) {
            throw new IllegalArgumentException("the axes named '" + name + "' have over " + MAX_SIZE + " positions");
        }
        List<Axis> more = new ArrayList<>();
        for (Axis axis : axes) {
            more.add(axis.name().equals(name) ? new Axis(name, axis.size(), axis.step() * size, axis.stride()) : axis);
        }
        more.add(new Axis(name, size, 1, strideBytes));
        return with(copy -> copy.axes = List.copyOf(more));
    }

    /**
     * What the tensor holds, under a name that both sides use: {@code k}, {@code v}, {@code latent}, {@code index}. A
     * tensor with a {@code kv} axis needs none and holds {@code k} and {@code v}; with a name it holds {@code NAME.k} and
     * {@code NAME.v}.
     */
    public CacheTensor part(String name) {
        return with(copy -> copy.part = Checks.name(name, "a part's name"));
    }

    /**
     * The model has this many heads, split evenly over the tensor-parallel ranks in order. With more ranks than heads,
     * neighbouring ranks hold the same head. A tensor with no {@code head} axis and no such call is whole on every rank.
     */
    public CacheTensor splitByHead(int headsInModel) {
        return withHeads(EVENLY, headsInModel);
    }

    /** As {@link #splitByHead}, for any other split: this rank's heads are the model's from {@code first} on. */
    public CacheTensor heads(int first, int headsInModel) {
        return withHeads(Checks.within(first, 0, headsInModel - 1, "the first head"), headsInModel);
    }

    /** For a compressed cache: each position of the token axis stands for this many tokens. */
    public CacheTensor tokensPerEntry(int tokens) {
        return with(
                copy -> copy.tokensPerEntry = Checks.within(tokens, 1, Checks.MAX_BLOCK_TOKENS, "tokens per entry"));
    }

    private CacheTensor withHeads(int first, int headsInModel) {
        return with(copy -> {
            copy.modelHeads = Checks.within(headsInModel, 1, 1 << 20, "the number of heads in the model");
            copy.firstHead = first;
        });
    }

    /** The number of positions along all the axes of a name; 1 if there is none. */
    int size(String name) {
        return axes.stream()
                .filter(axis -> axis.name().equals(name))
                .mapToInt(Axis::size)
                .reduce(1, (a, b) -> a * b);
    }

    boolean has(String name) {
        return axes.stream().anyMatch(axis -> axis.name().equals(name));
    }

    private CacheTensor with(Consumer<CacheTensor> change) {
        CacheTensor copy = new CacheTensor(allocation, gpu, address);
        copy.type = type;
        copy.valueBytes = valueBytes;
        copy.part = part;
        copy.layers = layers;
        copy.axes = axes;
        copy.modelHeads = modelHeads;
        copy.firstHead = firstHead;
        copy.tokensPerEntry = tokensPerEntry;
        change.accept(copy);
        return copy;
    }

    @Override
    public String toString() {
        return "the tensor " + (part.isEmpty() ? "" : "'" + part + "' ") + "of layers " + layers + " with axes "
                + axes.stream()
                        .map(axis -> axis.name() + " " + axis.size() + " x " + axis.stride())
                        .toList();
    }
}
