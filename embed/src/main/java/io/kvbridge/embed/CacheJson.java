package io.kvbridge.embed;

import io.kvbridge.Gpu;
import io.kvbridge.kv.CacheDescription;
import io.kvbridge.kv.CacheGroup;
import io.kvbridge.kv.CacheTensor;
import java.util.List;

/** Reads the description that {@code cache_adopt} takes. */
final class CacheJson {
    private CacheJson() {}

    static CacheDescription description(Fields fields) {
        CacheDescription description = CacheDescription.of(
                fields.text("model"),
                fields.objects("groups").stream().map(CacheJson::group).toList());
        if (fields.has("tensorRank") || fields.has("tensorSize")) {
            description = description.tensorRank(fields.integer("tensorRank"), fields.integer("tensorSize"));
        }
        if (fields.has("stage") || fields.has("stages")) {
            description = description.stage(fields.integer("stage"), fields.integer("stages"));
        }
        fields.refuseOthers();
        return description;
    }

    private static CacheGroup group(Fields fields) {
        List<CacheTensor> tensors =
                fields.objects("tensors").stream().map(CacheJson::tensor).toList();
        CacheGroup group = switch (fields.text("kind")) {
            case "full" -> CacheGroup.full(fields.integer("blockTokens"), tensors);
            case "window" -> CacheGroup.window(fields.integer("blockTokens"), fields.integer("lastTokens"), tensors);
            case "state" -> CacheGroup.state(tensors);
            default -> throw new IllegalArgumentException("a group's kind must be full, window or state");
        };
        if (fields.has("contextSize")) {
            group = group.contextParallel(
                    fields.integer("contextRank"), fields.integer("contextSize"), fields.integer("interleaveTokens"));
        }
        fields.refuseOthers();
        return group;
    }

    private static CacheTensor tensor(Fields fields) {
        CacheTensor tensor = placed(fields)
                .type(fields.text("type"), fields.integer("valueBytes"))
                .layers(fields.integers("layers"));
        for (Fields axis : fields.objects("axes")) {
            tensor = tensor.axis(axis.text("name"), axis.integer("size"), axis.whole("strideBytes"));
            axis.refuseOthers();
        }
        if (fields.has("part")) {
            tensor = tensor.part(fields.text("part"));
        }
        if (fields.has("firstHead")) {
            tensor = tensor.heads(fields.integer("firstHead"), fields.integer("headsInModel"));
        } else if (fields.has("headsInModel")) {
            tensor = tensor.splitByHead(fields.integer("headsInModel"));
        }
        if (fields.has("tokensPerEntry")) {
            tensor = tensor.tokensPerEntry(fields.integer("tokensPerEntry"));
        }
        fields.refuseOthers();
        return tensor;
    }

    private static CacheTensor placed(Fields fields) {
        long address = fields.whole("address");
        if (fields.has("gpu")) {
            return CacheTensor.on(Handles.get(fields.whole("gpu"), Gpu.class), address);
        }
        long start = fields.whole("allocation");
        return CacheTensor.in(Arguments.memory(start, fields.whole("allocationBytes")), address - start);
    }
}
