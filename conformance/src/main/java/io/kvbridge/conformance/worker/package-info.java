/**
 * What runs in a worker process, and the calls by which the suite drives it. The suite holds proxies of the worker's
 * own API objects, so a case reads like a user's program although its two sides are other processes.
 */
package io.kvbridge.conformance.worker;
