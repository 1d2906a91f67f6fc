/**
 * What both sides of a link share: the link itself, its routes, and the attempts at copies that run on them.
 */
package io.kvbridge.internal.route;
