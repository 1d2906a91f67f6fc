package io.kvbridge.internal.value;

import io.kvbridge.Part;
import io.kvbridge.fencing.Footprint;
import io.kvbridge.fencing.Indices;
import io.kvbridge.fencing.Stripes;

/** Positions within one view of a peer's grant. */
public final class GrantPart extends Selection<Part> implements Part {
    private final GrantId grant;
    private final int index;

    private GrantPart(GrantId grant, int index, Footprint footprint, long[] planeBytes) {
        super(footprint, planeBytes);
        this.grant = grant;
        this.index = index;
    }

    static GrantPart whole(GrantId grant, int index, int blocks, long[] planeBytes) {
        Indices planes = Indices.range(0, planeBytes.length, planeBytes.length, "plane");
        Footprint all = new Footprint(Indices.range(0, blocks, blocks, "block"), planes, Stripes.WHOLE);
        return new GrantPart(grant, index, all, planeBytes);
    }

    @Override
    protected Part with(Footprint narrowed, long[] samePlaneBytes) {
        return new GrantPart(grant, index, narrowed, samePlaneBytes);
    }

    public GrantId grant() {
        return grant;
    }

    public int index() {
        return index;
    }
}
