package io.kvbridge.cli.handoff;

/**
 * As much of a prompt as moves at once.
 *
 * @param seed decides its pattern, and is different for each request, chunk and attempt
 * @param holdBack whether prefill never finishes the last layer, so that the chunk cannot arrive whole
 */
record Chunk(long seed, int tokens, boolean holdBack) {}
