# Fails if a C file, named from the root of the tree, includes a header that is not in its own directory or a lower one.
BEGIN {
    # Each list runs from the lowest rank to the highest. Directories between two bars are siblings.
    rank_directories(layer_rank, "", "model/base | model/engine | model/protocol model/lua" \
        " | model/core model/energy bus mem sync traces | testbench/output | testbench/session | testbench/runtime" \
        " | testbench/frontends/lua testbench/frontends/ascendc | testbench/frontends/dispatch | testbench/sweep | testbench/cli" \
        " | testbench/tests testbench/bench testbench/examples testbench/fuzz")
    # A layer's own files are below all its sub-directories.
    rank_directories(inner_rank, "model/lua/", "sandbox | netlist")
    rank_directories(inner_rank, "model/core/", "dma matrix vector | simt | scalar | launcher")
    rank_directories(inner_rank, "mem/", "cache home dram scratchpad")
    rank_directories(inner_rank, "sync/", "checker")
    rank_directories(inner_rank, "traces/", "format dram | record export | explain")
    rank_directories(inner_rank, "testbench/frontends/ascendc/", "lowering")
    rank_directories(inner_rank, "testbench/tests/", "support | unit")
}

function rank_directories(ranks, prefix, order, groups, names, rank, i) {
    for (rank = split(order, groups, "|"); rank > 0; rank--)
        for (i = split(groups[rank], names, " "); i > 0; i--)
            ranks[prefix names[i]] = rank
}

# The key of `ranks` that holds `path`, or "".
function find_directory(ranks, path, directory) {
    for (directory in ranks)
        if (index(path, directory "/") == 1 && path !~ /\.\./)
            return directory
    return ""
}

function report_error(cause) {
    print FILENAME ":" FNR ": " cause "; see docs/architecture.md"
    status = 1
}

# Ascend C includes these headers by the vendor's names.
FILENAME ~ /(frontends\/ascendc\/include|data\/ascendc)\// {
    nextfile
}

FNR == 1 {
    file = FILENAME
    sub(/^\.\//, "", file)
    layer = find_directory(layer_rank, file)
    inner = find_directory(inner_rank, file)
    if (!layer || (!inner && index(substr(file, length(layer) + 2), "/")))
        report_error("this directory has no rank in scripts/layers.awk")
}

# The build generates the headers npuwave_*.h.
layer && /^[ \t]*#[ \t]*include/ && split($0, parts, /["<>]/) > 1 && parts[2] !~ /^npuwave_/ {
    header = parts[2]
    header_layer = find_directory(layer_rank, header)
    header_inner = find_directory(inner_rank, header)
    if ((header ~ /^l(ua|ualib|auxlib)\.h$/ || header_layer == "model/lua") &&
        layer !~ /^(model\/lua|testbench\/(output|session|frontends\/lua|sweep|cli|tests|fuzz))$/)
        report_error(layer " may not include the Lua header " header)
    else if (!header_layer && /include[ \t]*"/)
        report_error("name " header " from the root of the tree")
    else if (header_layer && header_layer != layer && layer_rank[header_layer] >= layer_rank[layer])
        report_error(layer " may not include " header_layer)
    else if (header_layer == layer && header_inner && header_inner != inner &&
             (!inner || inner_rank[header_inner] >= inner_rank[inner]))
        report_error((inner ? inner : layer) " may not include " header_inner)
}

END {
    exit status
}
