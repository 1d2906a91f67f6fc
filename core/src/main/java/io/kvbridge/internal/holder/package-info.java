/**
 * The side that has a ticket and dials: its transfers, copies and requests, and the choice of a path for each
 * copy.
 */
package io.kvbridge.internal.holder;
