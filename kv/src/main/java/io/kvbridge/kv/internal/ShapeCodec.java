package io.kvbridge.kv.internal;

import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/** A {@link RankShape} as bytes, for a peer. Arguments are read in the order in which they are written. */
public final class ShapeCodec {
    private ShapeCodec() {}

    public static byte[] encode(RankShape shape) {
        RankShape.Place place = shape.place();
        Writer out = new Writer().text(shape.model());
        out.number(place.tensorRank())
                .number(place.tensorSize())
                .number(place.stage())
                .number(place.stages());
        return out.list(shape.groups(), group -> write(out, group)).toBytes();
    }

    public static RankShape decode(byte[] bytes) {
        Reader in = new Reader(bytes);
        return new RankShape(
                in.text(),
                new RankShape.Place(in.integer(), in.integer(), in.integer(), in.integer()),
                in.list(() -> group(in)));
    }

    private static void write(Writer out, Group group) {
        Paging paging = group.paging();
        out.number(group.window()).number(paging.blockTokens());
        out.number(paging.contextRank()).number(paging.contextSize()).number(paging.interleave());
        out.numbers(group.planeBytes()).list(group.fields(), field -> write(out, field));
    }

    private static Group group(Reader in) {
        return new Group(
                in.integer(),
                new Paging(in.integer(), in.integer(), in.integer(), in.integer()),
                in.list(in::number),
                in.list(() -> field(in)));
    }

    /** The store's keys depend on these bytes, so they must never change. */
    public static void write(Writer out, Field.Id id, Field.Meaning meaning) {
        out.number(id.layer()).text(id.part());
        out.text(meaning.type()).number(meaning.valueBytes()).number(meaning.modelHeads());
        out.number(meaning.tokensPerEntry());
        out.list(meaning.sizes().entrySet(), axis -> out.text(axis.getKey()).number(axis.getValue()));
    }

    private static void write(Writer out, Field field) {
        write(out, field.id(), field.meaning());
        out.number(field.firstHead()).number(field.heads()).list(field.pieces(), piece -> write(out, piece));
    }

    private static Field field(Reader in) {
        return new Field(
                new Field.Id(in.integer(), in.text()),
                new Field.Meaning(in.text(), in.integer(), in.integer(), in.integer(), sizes(in)),
                in.integer(),
                in.integer(),
                in.list(() -> piece(in)));
    }

    private static SortedMap<String, Integer> sizes(Reader in) {
        SortedMap<String, Integer> sizes = new TreeMap<>();
        in.list(() -> Map.entry(in.text(), in.integer())).forEach(axis -> sizes.put(axis.getKey(), axis.getValue()));
        return sizes;
    }

    private static void write(Writer out, Piece piece) {
        out.number(piece.plane()).number(piece.offset()).list(piece.axes(), axis -> write(out, axis));
        out.list(piece.fixed(), fixed -> write(out, fixed.axis()).number(fixed.position()));
    }

    private static Piece piece(Reader in) {
        return new Piece(
                in.integer(),
                in.number(),
                in.list(() -> axis(in)),
                in.list(() -> new Piece.Fixed(axis(in), in.integer())));
    }

    private static Writer write(Writer out, Axis axis) {
        return out.text(axis.name()).number(axis.size()).number(axis.step()).number(axis.stride());
    }

    private static Axis axis(Reader in) {
        return new Axis(in.text(), in.integer(), in.integer(), in.number());
    }
}
