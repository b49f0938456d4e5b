/* The dominators and natural loops of a function. They are exact if its control flow is reducible. */
#include <stdlib.h>

#include "testbench/frontends/ascendc/lowering/simt.h"

/* Its value is the block's number plus 1. */
static struct nw_hash_entry *get_entry(const struct flow_graph *graph, LLVMBasicBlockRef block)
{
    return nw_hash_find(graph->numbers, (uintptr_t)block, nullptr, nullptr);
}

int get_block_number(const struct flow_graph *graph, LLVMBasicBlockRef block)
{
    return (int)get_entry(graph, block)->value - 1;
}

static void append_in_postorder(struct flow_graph *graph, LLVMBasicBlockRef block)
{
    if (get_entry(graph, block)->value)
        return;
    nw_hash_insert(graph->numbers, (uintptr_t)block, nullptr, nullptr)->value = 1;
    LLVMValueRef terminator = LLVMGetBasicBlockTerminator(block);
    for (unsigned i = LLVMGetNumSuccessors(terminator); i--;)
        append_in_postorder(graph, LLVMGetSuccessor(terminator, i));
    nw_push(&graph->blocks,
            (struct flow_block){block, .dominator = NO_BLOCK, .loop = NO_BLOCK, .outer_loop = NO_BLOCK});
}

static void add_edge(struct flow_block *blocks, int from, int to)
{
    nw_push(&blocks[to].predecessors, from);
    if (to <= from)
        return;
    int other = blocks[to].forward_edge_count++ ? blocks[to].dominator : from;
    while (from != other) {
        if (from > other)
            from = blocks[from].dominator;
        else
            other = blocks[other].dominator;
    }
    blocks[to].dominator = from;
}

static void add_to_loop(struct flow_block *blocks, int header, int block)
{
    if (block < header || blocks[block].loop == header)
        return;
    blocks[block].loop = header;
    NW_EACH (predecessor, &blocks[block].predecessors)
        add_to_loop(blocks, header, *predecessor);
}

struct flow_graph analyze_flow(LLVMValueRef function)
{
    struct flow_graph graph = {.numbers = nw_hash_reserve(nullptr, LLVMCountBasicBlocks(function))};
    append_in_postorder(&graph, LLVMGetEntryBasicBlock(function));
    struct flow_block *blocks = graph.blocks.at;
    int count = (int)graph.blocks.count;
    for (int i = 0; i < count; i++) {
        struct flow_block swapped = blocks[i];
        if (i < count / 2) {
            blocks[i] = blocks[count - 1 - i];
            blocks[count - 1 - i] = swapped;
        }
        get_entry(&graph, blocks[i].basic_block)->value = (uint64_t)i + 1;
    }
    for (int i = 0; i < count; i++) {
        LLVMValueRef terminator = LLVMGetBasicBlockTerminator(blocks[i].basic_block);
        for (unsigned successor = 0; successor < LLVMGetNumSuccessors(terminator); successor++)
            add_edge(blocks, i, get_block_number(&graph, LLVMGetSuccessor(terminator, successor)));
    }
    for (int i = count - 1; i > 0; i--)
        blocks[blocks[i].dominator].dominated_count += blocks[i].dominated_count + 1;
    for (int header = 0; header < count; header++) { /* outer loops come first */
        blocks[header].outer_loop = blocks[header].loop;
        NW_EACH (latch, &blocks[header].predecessors)
            add_to_loop(blocks, header, *latch);
    }
    return graph;
}

/* The target of each back edge must dominate its source. */
bool is_reducible(LLVMValueRef function)
{
    struct flow_graph graph = analyze_flow(function);
    for (int header = 0; header < (int)graph.blocks.count; header++) {
        NW_EACH (predecessor, &graph.blocks.at[header].predecessors) {
            int dominator = *predecessor;
            while (dominator > header)
                dominator = graph.blocks.at[dominator].dominator;
            if (*predecessor >= header && dominator != header)
                return false;
        }
    }
    return true;
}

bool loop_contains(const struct flow_graph *graph, int header, int block)
{
    int loop = graph->blocks.at[block].loop;
    while (loop > header)
        loop = graph->blocks.at[loop].outer_loop;
    return loop == header;
}

bool is_defined_in_loop(const struct flow_graph *graph, int header, LLVMValueRef value)
{
    return LLVMIsAInstruction(value) &&
           loop_contains(graph, header, get_block_number(graph, LLVMGetInstructionParent(value)));
}
