package io.kvbridge;

/** A slice of one of the views in a peer's grant, as the ticket's holder sees it. It holds nothing. */
public interface Part extends Slice<Part> {}
