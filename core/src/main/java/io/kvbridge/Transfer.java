package io.kvbridge;

/**
 * The holder's use of a ticket: any number of copies, then {@link #finish}. It succeeds if all its copies did. A copy
 * that fails leaves the others running, while a transfer that fails takes its copies with it.
 */
public interface Transfer extends Operation, AutoCloseable {
    /** The whole of one of the grant's views. */
    Part part(int index);

    /**
     * Reads from a read grant, within the transfer's deadline. The destination's blocks stay held until the copy has
     * settled, and after a failure their bytes are undefined.
     *
     * @throws ConflictException if the view overlaps an unsettled access
     * @throws IllegalArgumentException if the shapes differ
     * @throws IllegalStateException after {@link #finish}, or if the view's lease is closed
     */
    Operation copy(Part from, View to);

    /** As {@link #copy(Part, View)}, with a deadline and a required path of the copy's own. */
    Operation copy(Part from, View to, Options options);

    /**
     * Writes to a write grant. The source's blocks stay held until the copy has settled. Bytes that are filled, or that
     * another copy is filling, fail it with {@link Reason#CONFLICT}.
     */
    Operation copy(View from, Part to);

    /** As {@link #copy(View, Part)}, with a deadline and a required path of the copy's own. */
    Operation copy(View from, Part to, Options options);

    /**
     * Says that no copy follows, and returns this transfer, which settles once its copies have. With no copy at all, it
     * tells the owner to let go.
     */
    Operation finish();

    /** As {@link #finish()}, with a note that the owner gets after every byte. */
    Operation finish(String note);

    /** Cancels the transfer unless {@link #finish} was called, and returns at once. */
    @Override
    void close();
}
