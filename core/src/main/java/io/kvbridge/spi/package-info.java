/**
 * What transports and devices implement. They move bytes and prove that they have stopped; they know nothing of grants
 * or deadlines. This is not API, and it changes with the modules that use it.
 */
package io.kvbridge.spi;
