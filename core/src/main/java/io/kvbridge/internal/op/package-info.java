/** What all operations share: their verdict and settlement, the ways to wait for them, and quarantine. */
package io.kvbridge.internal.op;
