package io.kvbridge.cli.console;

import java.util.List;
import java.util.Locale;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Reads one of a few words, in any letter case. */
public abstract class Choice implements ITypeConverter<String> {
    private final List<String> words;

    protected Choice(List<String> words) {
        this.words = words;
    }

    @Override
    public String convert(String text) {
        String word = text.toLowerCase(Locale.ROOT);
        if (!words.contains(word)) {
            throw new TypeConversionException("'" + text + "' is not one of " + String.join(", ", words));
        }
        return word;
    }
}
