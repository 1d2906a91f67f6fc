package io.kvbridge.hwprofiles.profile;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Reads a built-in profile or a user's file, and refuses whatever it does not understand. */
public final class ProfileReader {
    public static final List<String> BUILT_IN = List.of(
            "cpu",
            "local",
            "soft-roce",
            "nixl",
            "network",
            "experts",
            "store",
            "vllm",
            "h100",
            "h200",
            "b200",
            "b200-8",
            "b200-rdma",
            "b200-store",
            "b200-vllm",
            "b60",
            "b60-rdma",
            "b60-store",
            "b60-vllm");

    private static final int VERSION = 1;
    private static final int LIMIT_MIB = 1;
    private static final int DAY_SECONDS = 86_400;
    private static final long BATCH_LIMIT_BYTES = 8L << 30;
    private static final Pattern NAME = Pattern.compile("[A-Za-z0-9][A-Za-z0-9._-]{0,63}");

    private final Catalog catalog;

    public ProfileReader(Catalog catalog) {
        this.catalog = catalog;
    }

    /** A built-in name wins over a file of the same name, which {@code ./NAME} reaches. */
    public Profile read(String nameOrFile) {
        String name = nameOrFile.toLowerCase(Locale.ROOT);
        if (BUILT_IN.contains(name)) {
            return profile(resource(name), name);
        }
        if (nameOrFile.isBlank() || !Files.exists(Path.of(nameOrFile))) {
            throw new BadInputException(
                    "the profile '" + nameOrFile + "' is neither a file nor one of " + String.join(", ", BUILT_IN));
        }
        Profile own = profile(Json.read(Path.of(nameOrFile), LIMIT_MIB), nameOrFile);
        if (BUILT_IN.contains(own.name().toLowerCase(Locale.ROOT)) && !own.equals(read(own.name()))) {
            throw new BadInputException(nameOrFile + ": name '" + own.name()
                    + "' belongs to a built-in profile that differs; pick another");
        }
        return own;
    }

    /** The name that {@link #read} would give, even if the rest of the file is wrong; empty if there is none. */
    public static Optional<String> nameOf(String nameOrFile) {
        if (BUILT_IN.contains(nameOrFile.toLowerCase(Locale.ROOT))) {
            return Optional.of(nameOrFile.toLowerCase(Locale.ROOT));
        }
        try {
            return Optional.of(name(new ProfileFields(Json.read(Path.of(nameOrFile), LIMIT_MIB), nameOrFile, "")));
        } catch (BadInputException e) {
            return Optional.empty();
        }
    }

    private Profile profile(JsonNode root, String file) {
        ProfileFields own = new ProfileFields(root, file, "");
        if (own.whole("version", 1, Integer.MAX_VALUE) != VERSION) {
            throw own.wrong("version", VERSION + " for this release of kvbridge");
        }
        own.only(
                "version",
                "name",
                "description",
                "extends",
                "gpus",
                "rdma",
                "startupSeconds",
                "caseSeconds",
                "runSeconds",
                "slowMachine",
                "suites",
                "notProven");
        ProfileFields fields = new ProfileFields(inherit(root, file), file, "");
        Profile.Gpus gpus = fields.has("gpus") ? gpus(fields.object("gpus")) : Profile.Gpus.NONE;
        Map<String, Suite> suites = new LinkedHashMap<>();
        for (ProfileFields entry : fields.objects("suites")) {
            Suite suite = suite(entry, gpus);
            if (suite.name().equals("cleanup") || suites.put(suite.name(), suite) != null) {
                throw entry.bad("name", "'" + suite.name() + "' is taken");
            }
        }
        return new Profile(
                name(own),
                own.text("description", ""),
                gpus,
                fields.has("rdma") ? nics(fields.object("rdma")) : Profile.Nics.NONE,
                fields.whole("startupSeconds", 1, DAY_SECONDS, 60),
                fields.whole("caseSeconds", 1, DAY_SECONDS, 120),
                fields.whole("runSeconds", 1, DAY_SECONDS, 1800),
                fields.flag("slowMachine"),
                List.copyOf(suites.values()),
                fields.texts("notProven"));
    }

    private static JsonNode inherit(JsonNode root, String file) {
        ProfileFields own = new ProfileFields(root, file, "");
        if (!own.has("extends")) {
            return root;
        }
        String parent = own.text("extends").toLowerCase(Locale.ROOT);
        if (!BUILT_IN.contains(parent)) {
            throw own.wrong("extends", "one of " + String.join(", ", BUILT_IN));
        }
        return ((ObjectNode) inherit(resource(parent), parent)).setAll((ObjectNode) root);
    }

    private static Profile.Gpus gpus(ProfileFields fields) {
        fields.only("kind", "count", "identity", "minMemoryMiB");
        String kind = fields.text("kind");
        if (!List.of("cuda", "level-zero").contains(kind)) {
            throw fields.wrong("kind", "cuda or level-zero");
        }
        ProfileFields words = fields.object("identity");
        Map<String, List<String>> identity = new TreeMap<>();
        words.names().forEach(key -> identity.put(key, words.texts(key)));
        if (identity.isEmpty() || identity.containsValue(List.of())) {
            throw fields.bad("identity", "must say which GPU this is, for instance {\"name\": [\"H100\"]}");
        }
        return new Profile.Gpus(
                kind, fields.whole("count", 1, 64), identity, fields.whole("minMemoryMiB", 0, Integer.MAX_VALUE, 0));
    }

    private static Profile.Nics nics(ProfileFields fields) {
        fields.only("count", "software");
        return new Profile.Nics(fields.whole("count", 1, 64), fields.flag("software"));
    }

    private Suite suite(ProfileFields fields, Profile.Gpus gpus) {
        fields.only(
                "name",
                "path",
                "outcomePath",
                "source",
                "destination",
                "options",
                "peer",
                "cases",
                "speed",
                "knownGaps");
        ProfileFields given = fields.object("options");
        Map<String, String> options = new TreeMap<>();
        given.names().forEach(key -> options.put(key, given.text(key)));
        Suite suite = new Suite(
                name(fields),
                fields.text("path"),
                fields.texts(fields.texts("outcomePath").isEmpty() ? "path" : "outcomePath"),
                places(fields, "source", gpus),
                places(fields, "destination", gpus),
                options,
                fields.text("peer", ""),
                cases(fields),
                fields.objects("speed").stream().map(ProfileReader::floor).toList(),
                fields.objects("knownGaps").stream().map(ProfileReader::gap).toList());
        check(suite, fields);
        return suite;
    }

    private void check(Suite suite, ProfileFields fields) {
        if (!List.of("", "source", "destination").contains(suite.peer())) {
            throw fields.wrong("peer", "source or destination");
        }
        for (String name : suite.cases()) {
            catalog.refuseCase(suite, name).ifPresent(why -> {
                throw fields.bad("cases", "has '" + name + "', which " + why);
            });
        }
        for (Suite.Floor floor : suite.speed()) {
            catalog.refuseBaseline(suite, floor).ifPresent(why -> {
                throw fields.bad("speed", "has the baseline '" + floor.baseline() + "', which " + why);
            });
        }
        Set<String> seen = new HashSet<>();
        for (String name : suite.work()) {
            if (!seen.add(name)) {
                throw fields.bad(suite.cases().contains(name) ? "cases" : "speed", "has '" + name + "' twice");
            }
        }
        for (Suite.KnownGap gap : suite.knownGaps()) {
            if (!seen.remove(gap.name())) {
                throw fields.bad("knownGaps", "has '" + gap.name() + "' twice, or it is not a case of this suite");
            }
        }
    }

    private static List<String> cases(ProfileFields fields) {
        List<String> cases = new ArrayList<>();
        for (String name : fields.texts("cases")) {
            if (!name.startsWith("@")) {
                cases.add(name);
                continue;
            }
            ProfileFields lists = new ProfileFields(resource("case-lists"), "case-lists", "");
            if (!lists.has(name)) {
                throw fields.bad(
                        "cases",
                        "has the unknown list '" + name + "'; the lists are " + String.join(", ", lists.names()));
            }
            cases.addAll(lists.texts(name));
        }
        return cases;
    }

    private static List<String> places(ProfileFields fields, String side, Profile.Gpus gpus) {
        List<String> known = new ArrayList<>(List.of(Suite.HOST));
        IntStream.range(0, gpus.count()).forEach(index -> known.add(gpus.kind() + ":" + index));
        List<String> places = fields.has(side) ? fields.texts(side) : List.of(Suite.HOST);
        if (places.isEmpty() || places.size() > 8 || !known.containsAll(places)) {
            throw fields.wrong(side, "one of " + String.join(", ", known) + ", or a list of them for up to 8 ranks");
        }
        return places;
    }

    private static Suite.Floor floor(ProfileFields fields) {
        fields.only("blocks", "blockBytes", "baseline", "floor");
        int blocks = fields.whole("blocks", 1, 1 << 20);
        int blockBytes = fields.whole("blockBytes", 8, (int) Math.min(1 << 30, BATCH_LIMIT_BYTES / blocks));
        if (blockBytes % 8 != 0) {
            throw fields.wrong("blockBytes", "a multiple of 8");
        }
        return new Suite.Floor(blocks, blockBytes, fields.text("baseline"), fields.ratio("floor"));
    }

    private static Suite.KnownGap gap(ProfileFields fields) {
        fields.only("name", "failsWith", "why");
        return new Suite.KnownGap(fields.text("name"), fields.text("failsWith"), fields.text("why"));
    }

    private static String name(ProfileFields fields) {
        if (!NAME.matcher(fields.text("name")).matches()) {
            throw fields.wrong("name", "up to 64 letters, digits, dots, dashes and underscores");
        }
        return fields.text("name");
    }

    private static JsonNode resource(String name) {
        try (InputStream in = ProfileReader.class.getResourceAsStream(name + ".json")) {
            return Json.MAPPER.readTree(in);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
