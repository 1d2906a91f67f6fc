package io.kvbridge;

/** A slice of a lease. It is only a description, and holds nothing itself. */
public interface View extends Slice<View> {
    /** The same bytes, which a grant or a copy leaves alone until the gate opens. It replaces any earlier gate. */
    View after(Gate gate);
}
