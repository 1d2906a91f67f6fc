package io.kvbridge.embed;

import io.kvbridge.Bridge;
import io.kvbridge.Grant;
import io.kvbridge.Options;
import io.kvbridge.Part;
import io.kvbridge.Ticket;
import io.kvbridge.Transfer;
import io.kvbridge.View;

/** Entries for grants, tickets and copies. */
final class TransferEntries {
    private TransferEntries() {}

    static long grant(long handle, long writable, long views, long count, long json) {
        Bridge bridge = BridgeEntries.bridge(handle);
        View[] parts = Arguments.views(views, count);
        Options options = Arguments.options(json);
        return Pending.add(writable == 0 ? bridge.grantRead(options, parts) : bridge.grantWrite(options, parts));
    }

    static long grantTicket(long grant) {
        return Handles.add(Handles.get(grant, Grant.class).ticket());
    }

    static long grantNotes(long grant) {
        return Pending.add(Handles.get(grant, Grant.class).notes());
    }

    static long ticketEncode(long ticket) {
        return Handles.addText(ticket(ticket).encode());
    }

    static long ticketDecode(long text) {
        return Handles.add(Ticket.decode(Arguments.text(text)));
    }

    static long ticketPart(long ticket, long index) {
        return Handles.add(ticket(ticket).part(Arguments.toInt(index, "a part's index")));
    }

    static long read(long bridge, long ticket, long views, long count, long options) {
        return Pending.add(BridgeEntries.bridge(bridge)
                .read(ticket(ticket), Arguments.options(options), Arguments.views(views, count)));
    }

    static long write(long bridge, long ticket, long views, long count, long options) {
        return Pending.add(BridgeEntries.bridge(bridge)
                .write(ticket(ticket), Arguments.options(options), Arguments.views(views, count)));
    }

    static long copy(long bridge, long from, long to, long options) {
        return Pending.add(BridgeEntries.bridge(bridge).copy(Arguments.options(options), view(from), view(to)));
    }

    static long transferOpen(long bridge, long ticket, long options) {
        return Pending.add(BridgeEntries.bridge(bridge).open(ticket(ticket), Arguments.options(options)));
    }

    /** With no options a copy has its transfer's deadline and path, which the default options would replace. */
    static long transferCopy(long handle, long from, long to, long options) {
        Transfer transfer = Handles.get(handle, Transfer.class);
        if (Handles.get(from, Object.class) instanceof Part part) {
            return Pending.add(
                    options == 0
                            ? transfer.copy(part, view(to))
                            : transfer.copy(part, view(to), Arguments.options(options)));
        }
        Part part = Handles.get(to, Part.class);
        return Pending.add(
                options == 0
                        ? transfer.copy(view(from), part)
                        : transfer.copy(view(from), part, Arguments.options(options)));
    }

    static long transferFinish(long handle, long note) {
        Transfer transfer = Handles.get(handle, Transfer.class);
        if (note == 0) {
            transfer.finish();
        } else {
            transfer.finish(Arguments.text(note));
        }
        return 0;
    }

    private static Ticket ticket(long handle) {
        return Handles.get(handle, Ticket.class);
    }

    private static View view(long handle) {
        return Handles.get(handle, View.class);
    }
}
