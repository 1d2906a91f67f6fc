package io.kvbridge.kv;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/** Collects the reasons to doubt a geometry. Each is a sentence that names a field. */
final class ConfigWarnings {
    private static final int MAX_WARNINGS = 20;

    /** Words of a field's name which suggest that the field shapes the cache. */
    private static final Pattern CACHE_WORD =
            words("attention|attn|kv|k|v|keys?|values?|heads?|cache|window|sliding|swa"
                    + "|chunk|chunked|local|global|layers?|blocks?|hybrid|pattern|index|indexer|sparse|compress|compressed"
                    + "|compression|mamba|ssm|state|conv|linear|recurrent|lightning|latent|mla|cla|yoco|encoder|loops?|steps"
                    + "|repeats?|sinks?");

    /** Words which show that a field is about something else: experts, norms, positions, training or sampling. */
    private static final Pattern OTHER_WORD =
            words("bias|dropout|p?drop|norm|layernorm|ln|eps|epsilon|rope|theta|rotary"
                    + "|alibi|scale|scaling|scalar|multipliers?|softcap|softcapping|softmax|temperature|gate|gating|moe|mlp|ffn"
                    + "|experts?|dense|act|activation|init|initializer|token|vocab|mtp|nextn|topk|implementation|flash|kernels"
                    + "|lm|bidirectional|fp32|upcast|image|audio|video|vision|visual|mm|projector");

    /** Fields that have a cache word and are known to leave the cache as it is. */
    private static final Set<String> HARMLESS = Set.of(
            "attn_res_block_size",
            "chunk_size",
            "chunk_size_feed_forward",
            "decoder_sparse_step",
            "hidden_size_per_layer_input",
            "mamba_chunk_size",
            "mla_use_nope",
            "num_hash_layers",
            "num_ln_in_parallel_attn",
            "num_sliding_attention_heads",
            "parallel_attn",
            "swa_num_attention_heads",
            "top_k",
            "use_cache");

    private final List<String> warnings = new ArrayList<>();
    private final Set<String> reportedNames = new HashSet<>();
    private int unlisted;

    private static Pattern words(String alternatives) {
        return Pattern.compile("(^|_)(" + alternatives + ")(_|$)", Pattern.CASE_INSENSITIVE);
    }

    void add(String warning) {
        if (warnings.size() < MAX_WARNINGS) {
            warnings.add(warning);
        } else {
            unlisted++;
        }
    }

    /** Warns of each field that the reader did not use, if its name suggests that it shapes the cache. */
    void addUnusedFields(ConfigFields config) {
        config.forEachUnused((object, name) -> {
            if (CACHE_WORD.matcher(name).find()
                    && !OTHER_WORD.matcher(name).find()
                    && !HARMLESS.contains(name)
                    && reportedNames.add(name)) {
                add(object.describe(name) + ", which may change the cache, but kvbridge did not use it.");
            }
        });
    }

    List<String> toList() {
        List<String> all = new ArrayList<>(warnings);
        if (unlisted > 0) {
            all.add(unlisted + " more fields may change the cache.");
        }
        return List.copyOf(all);
    }
}
