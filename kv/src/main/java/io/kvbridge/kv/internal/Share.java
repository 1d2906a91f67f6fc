package io.kvbridge.kv.internal;

/** The heads of one field that a destination takes from one source, by their numbers in the whole model. */
record Share(int fromGroup, Field from, int toGroup, Field to, int firstHead, int endHead) {}
