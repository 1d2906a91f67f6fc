package io.kvbridge.hwprofiles.profile;

/** A profile, a report or an argument cannot be used. The message is one line that names the cause. */
public final class BadInputException extends IllegalArgumentException {
    private static final long serialVersionUID = 1;

    public BadInputException(String message) {
        super(message.replaceAll("\\p{Cntrl}+", " "));
    }
}
