/** The side that listens: its grants, the transfers that it admits, and the requests that it answers. */
package io.kvbridge.internal.owner;
