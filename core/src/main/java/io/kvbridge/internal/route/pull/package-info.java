/** Routes on which the destination reads the source's memory by itself, such as RDMA. */
package io.kvbridge.internal.route.pull;
