package io.kvbridge.cli.handoff;

/** How many of a few places, spread over a chunk's destination, no longer hold the marker. */
record Landed(int changed, int places) {
    static final Landed NOWHERE = new Landed(0, 0);

    Landed plus(Landed other) {
        return new Landed(changed + other.changed, places + other.places);
    }

    boolean partly() {
        return changed > 0 && changed < places;
    }
}
