/* The instructions of the DMA pipes. */
#include "testbench/runtime/copies.h"

#include "testbench/runtime/syncs.h"

constexpr int64_t MAX_BURSTS = 1 << 24;
constexpr uint64_t BIAS_ALIGNMENT = 64;

bool resolve_hint(struct nw_runtime *runtime, struct nw_option hint, bool is_store, struct instr *instr)
{
    if (!hint.is_set)
        return true;
    if (hint.value < 0 || hint.value >= HINT_CODE_COUNT)
        return check_range(runtime, "hint", hint.value, 0, HINT_CODE_COUNT - 1);
    const char *name = mem_hint_names[hint.value];
    instr->copy.has_hint = true;
    instr->copy.hint = (enum mem_hint)hint.value;
    return mem_is_valid_hint(instr->copy.hint, is_store) ||
           fail_invalid(runtime, "expected a %s's hint, but got %" PRId64 " (%s)", is_store ? "store" : "load",
                        hint.value, name ? name : "an undefined code");
}

bool resolve_atomic(struct nw_runtime *runtime, struct nw_option operation, struct instr *instr)
{
    enum dtype dtype = instr->copy.dtype;
    instr->atomic = operation.is_set;
    instr->copy.combine = (uint8_t)get_option(operation, 0);
    instr->copy.atomic_dtype = dtype;
    return !operation.is_set ||
           (check_atomic_operation(runtime, operation.value) &&
            (runtime->instruction_set == ISA_MLU || require_form(runtime, OP_COPY, "atomic", dtype, dtype)));
}

bool resolve_unit_flag(struct nw_runtime *runtime, enum unit_flag_mode mode, struct instr *instr)
{
    instr->unit_flag = mode;
    (instr->op == OP_MMAD ? &instr->mmad.unit : &instr->copy.unit)->mode = mode;
    return check_range(runtime, "unit_flag", mode, UNIT_FLAG_NONE, UNIT_FLAG_TOGGLE);
}

static bool resolve_conversion(struct nw_runtime *runtime, const struct nw_copy *copy, enum space source_space,
                               enum space space, struct instr *instr)
{
    if ((copy->dtype.is_set && !check_byte_dtype(runtime, copy->dtype.value)) ||
        (copy->cast.is_set && !check_byte_dtype(runtime, copy->cast.value)) ||
        !resolve_unit_flag(runtime, copy->unit_flag, instr))
        return false;
    enum dtype default_dtype = copy->transpose && source_space != SPACE_L0C ? DTYPE_F16 : DTYPE_F32;
    enum dtype source_dtype = (enum dtype)get_option(copy->dtype, default_dtype);
    instr->copy.nz = copy->nz;
    instr->copy.transpose = copy->transpose;
    instr->copy.relu = copy->relu;
    instr->copy.source_dtype = source_dtype;
    instr->copy.dtype = (enum dtype)get_option(copy->cast, source_dtype);
    if (!resolve_atomic(runtime, copy->atomic, instr))
        return false;
    if (!copy->relu && instr->copy.dtype == source_dtype)
        return true;
    if (space == SPACE_BT && !copy->relu)
        return require_form(runtime, OP_COPY, "to BT", source_dtype, instr->copy.dtype);
    if (source_dtype != DTYPE_F32 && source_dtype != DTYPE_I32)
        return fail_illegal(runtime, "cast and relu read accumulators, so dtype must be f32 or i32");
    return source_space != SPACE_L0C || require_form(runtime, OP_COPY, "from L0C", source_dtype, instr->copy.dtype);
}

/* For a copy of elements: turns the shape that it reads into the one that it writes. */
static bool convert_shape(struct nw_runtime *runtime, const struct nw_copy *copy, const struct instr *instr,
                          struct operand *shape)
{
    enum dtype source_dtype = instr->copy.source_dtype, dtype = instr->copy.dtype;
    uint64_t element_count = shape->bytes / dtype_get_bytes(source_dtype);
    if (shape->bytes % dtype_get_bytes(source_dtype))
        return fail_illegal(runtime, "this copy needs whole elements, but %" PRIu64 " bytes are not, as %s",
                            shape->bytes, dtype_names[source_dtype]);
    if (!copy->transpose || (shape->bursts == 1 && !copy->dst_stride.is_set))
        shape->bytes = dtype_compute_size(dtype, element_count);
    else if (element_count <= MAX_BURSTS)
        *shape = (struct operand){.bytes = dtype_compute_size(dtype, shape->bursts), .bursts = (uint32_t)element_count};
    else
        return fail_illegal(runtime, "the rows of this copy are too long to transpose");
    return true;
}

static bool resolve_side(struct nw_runtime *runtime, struct buffer_address address, struct nw_option stride,
                         struct operand shape, uint64_t alignment, struct operand *operand)
{
    if (address.buffer->space != SPACE_GM && runtime->target->on_chip_alignment)
        alignment = address.buffer->space == SPACE_BT ? BIAS_ALIGNMENT : runtime->target->on_chip_alignment;
    shape.stride = get_option(stride, nw_round_up(shape.bytes, alignment));
    return resolve_operand(runtime, address, shape, alignment, operand);
}

bool resolve_copy(struct nw_runtime *runtime, const struct nw_copy *copy, struct buffer_address dst,
                  struct buffer_address src, struct instr *instr)
{
    bool is_store = dst.buffer->space == SPACE_GM;
    if (!check_range(runtime, "bytes", copy->bytes, 1, NW_MAX_BUFFER_BYTES) ||
        !check_option(runtime, "bursts", copy->bursts, 1, MAX_BURSTS) ||
        !check_option(runtime, "dst_stride", copy->dst_stride, 0, NW_MAX_BUFFER_BYTES) ||
        !check_option(runtime, "src_stride", copy->src_stride, 0, NW_MAX_BUFFER_BYTES) ||
        !resolve_conversion(runtime, copy, src.buffer->space, dst.buffer->space, instr))
        return false;
    if (instr->atomic && !is_store)
        return fail_illegal(runtime, "an atomic copy must store whole elements to %s", runtime->target->gm_name);
    instr->shareable = (is_store ? dst : src).buffer->is_shareable;
    struct operand src_shape = {.bytes = (uint64_t)copy->bytes, .bursts = (uint32_t)get_option(copy->bursts, 1)};
    struct operand dst_shape = src_shape;
    bool has_elements = copy->relu || copy->transpose || instr->atomic || instr->copy.dtype != instr->copy.source_dtype;
    uint64_t alignment = has_elements ? dtype_get_bytes(instr->copy.dtype) : 1;
    if (copy->is_compact) /* nw_issue_copy resolves the other bursts of the packed side */
        (is_store ? &src_shape : &dst_shape)->bursts = 1;
    return (!has_elements || convert_shape(runtime, copy, instr, &dst_shape)) &&
           resolve_side(runtime, dst, copy->dst_stride, dst_shape, alignment, &instr->to) &&
           resolve_side(runtime, src, copy->src_stride, src_shape, alignment, &instr->from[0]);
}

static bool has_pad_options(const struct nw_copy *copy)
{
    return copy->pad.is_set || copy->pad_before || copy->pad_after || copy->is_compact;
}

bool check_no_ascend_options(struct nw_runtime *runtime, const struct nw_copy *copy)
{
    return !(copy->hint.is_set || copy->cast.is_set || copy->sub.is_set || copy->nz || copy->transpose || copy->relu ||
             copy->unit_flag || has_pad_options(copy)) ||
           fail_invalid(runtime, "memcpy takes none of hint, cast, sub, nz, transpose, relu, unit_flag and padding");
}

static bool resolve_cluster(const struct nw_core *core, int64_t cluster, struct instr *instr)
{
    struct nw_runtime *runtime = core->runtime;
    uint32_t job_clusters = core->base.party.clusters;
    if (!check_range(runtime, "cluster", cluster, 0, INT32_MAX))
        return false;
    if (instr->from[0].space != SPACE_SRAM || instr->to.space != SPACE_SRAM)
        return fail_illegal(runtime, "only a copy from SRAM to SRAM names a cluster");
    if (cluster >= job_clusters)
        return fail_illegal(runtime, "a union%u job has no cluster %" PRId64 ", and a copy cannot leave its job",
                            job_clusters, cluster);
    instr->to.sub = (uint8_t)(cluster ^ core->physical.block % job_clusters);
    return true;
}

/* As BANG C's compiler does, makes a blocking copy follow the core's arithmetic and end before the next issue. */
static enum nw_status issue_memcpy(struct nw_core *core, enum opcode call, const struct nw_copy *copy,
                                   struct buffer_address dst, struct buffer_address src)
{
    struct nw_runtime *runtime = core->runtime;
    struct instr instr = {.op = OP_COPY, .call = (uint8_t)call, .site = runtime->site, .is_poll = copy->is_poll};
    if (!check_no_ascend_options(runtime, copy) || !resolve_copy(runtime, copy, dst, src, &instr) ||
        (copy->cluster.is_set && !resolve_cluster(core, copy->cluster.value, &instr)) || !check_writable(runtime, dst))
        return runtime->status;
    instr.pipe = scalar_find_dma_pipe(get_scalar(core), &instr);
    if (instr.pipe == PIPE_ALL || (instr.atomic && instr.from[0].space == SPACE_GM)) {
        fail_illegal(runtime, "no pipe of this core can copy from %s to %s%s",
                     get_space_name(runtime, src.buffer->space), get_space_name(runtime, dst.buffer->space),
                     instr.atomic ? " atomically" : "");
        return runtime->status;
    }
    if (call == OP_MEMCPY_ASYNC)
        return issue_instruction(core, &instr);
    struct instr before = make_drain(call, runtime->site, PIPE_COMPUTE);
    struct instr after = make_drain(call, runtime->site, instr.pipe);
    if (core->physical.kind == CORE_MEMORY) {
        issue_instruction(core, &instr);
    } else {
        issue_instruction(core, &before);
        append_instruction(core, &instr);
    }
    return append_instruction(core, &after);
}

static bool check_pad_options(struct nw_runtime *runtime, const struct nw_copy *copy, const struct instr *instr)
{
    enum dtype dtype = instr->copy.dtype;
    enum space to = instr->to.space;
    int64_t max_elements = MEM_BEAT / dtype_get_bytes(dtype);
    if (instr->from[0].space != SPACE_GM || (to != SPACE_UB && to != SPACE_L1) || copy->transpose)
        return fail_illegal(runtime, "only a copy from GM to UB or L1, without transpose, takes padding");
    if (copy->is_compact && (copy->pad_before || copy->pad_after || copy->dst_stride.is_set))
        return fail_invalid(runtime, "a compact copy takes none of pad_before, pad_after and dst_stride");
    return check_range(runtime, "pad_before", copy->pad_before, 0, max_elements) &&
           check_range(runtime, "pad_after", copy->pad_after, 0, max_elements) &&
           require_form(runtime, OP_COPY, to == SPACE_UB ? "padded to UB" : "padded to L1", dtype, dtype) &&
           (!copy->is_compact || require_form(runtime, OP_COPY, "compact", dtype, dtype));
}

static bool resolve_compact_store(struct nw_runtime *runtime, const struct nw_copy *copy, struct buffer_address src,
                                  struct instr *instr)
{
    if (src.buffer->space != SPACE_UB || copy->transpose || copy->pad.is_set || copy->pad_before || copy->pad_after ||
        copy->src_stride.is_set)
        return fail_illegal(runtime,
                            "a compact copy to GM reads UB, and takes none of transpose, padding and src_stride");
    struct operand shape = {
        .bytes = (uint64_t)copy->bytes, .stride = (uint64_t)copy->bytes, .bursts = instr->to.bursts};
    return require_form(runtime, OP_COPY, "compact", instr->copy.dtype, instr->copy.dtype) &&
           resolve_operand(runtime, src, shape, 1, &instr->from[0]);
}

/* Extends the destination to whole blocks. A buffer has its last block to itself, so only explicit padding must fit. */
static bool resolve_padding(struct nw_runtime *runtime, const struct nw_copy *copy, struct buffer_address dst,
                            struct instr *instr)
{
    bool is_explicit = has_pad_options(copy);
    struct operand *to = &instr->to;
    if (!is_explicit &&
        (to->bytes % MEM_BEAT == 0 || instr->from[0].space != SPACE_GM || to->space != SPACE_UB || copy->transpose))
        return true;
    if (is_explicit && !check_pad_options(runtime, copy, instr))
        return false;
    uint64_t size = dtype_get_bytes(instr->copy.dtype), before = (uint64_t)copy->pad_before * size;
    struct operand shape = {.bursts = instr->from[0].bursts};
    shape.bytes = before + to->bytes + (uint64_t)copy->pad_after * size;
    shape.stride = copy->is_compact ? shape.bytes : get_option(copy->dst_stride, nw_round_up(shape.bytes, MEM_BEAT));
    instr->copy.form = COPY_PADDED;
    instr->copy.layout.padding =
        (struct padding){(uint64_t)copy->pad.value, (uint32_t)shape.stride, (uint8_t)before, copy->pad.is_set};
    if (!resolve_operand(runtime, dst, copy->is_compact ? make_single_burst(shape.bytes * shape.bursts) : shape,
                         MEM_BEAT, to))
        return false;
    to->bytes = nw_round_up(to->bytes, MEM_BEAT);
    return true;
}

static uint64_t get_gap(const struct operand *operand)
{
    return operand->bursts > 1 && operand->stride > operand->bytes ? operand->stride - operand->bytes : 0;
}

/* Against the vendor's call that the copy stands for. Row-major copies into and out of L0 stand for no single call. */
static bool check_copy_fields(struct nw_runtime *runtime, const struct instr *instr)
{
    const struct operand *to = &instr->to, *from = &instr->from[0];
    if (to->space == SPACE_L0A || to->space == SPACE_L0B || from->space == SPACE_L0C || instr->copy.transpose)
        return true;
    if (instr->copy.nz)
        return from->bursts == 1 || (check_field(runtime, OP_ND_TO_NZ, "rows", "bursts", from->bursts) &&
                                     check_field(runtime, OP_ND_TO_NZ, "src_stride", "src_stride",
                                                 from->stride / dtype_get_bytes(instr->copy.dtype)));
    bool is_store = to->space == SPACE_GM;
    bool counts_bytes = (is_store || from->space == SPACE_GM) &&
                        ((is_store ? from : to)->space == SPACE_UB || runtime->instruction_set == ISA_ASCEND950);
    /* An on-chip memory is too small to overflow the fields of lengths, or of its own gaps. */
    const char *gap_name = is_store ? "the gap that dst_stride leaves" : "the gap that src_stride leaves";
    uint64_t gap = get_gap(is_store ? to : from);
    return (from->bursts == 1 || check_field(runtime, OP_COPY, "bursts", "bursts", from->bursts)) &&
           (!gap || check_field(runtime, OP_COPY, counts_bytes ? "byte_gap" : "gap", gap_name,
                                counts_bytes ? gap : nw_div_ceil(gap, MEM_BEAT)));
}

/* No DMA pipe has this route: the vector pipe moves the bytes. */
static enum nw_status issue_copy_within_ub(struct nw_core *core, const struct nw_copy *copy, const struct instr *instr)
{
    if (copy->transpose || copy->relu || copy->unit_flag || copy->sub.is_set ||
        instr->copy.dtype != instr->copy.source_dtype) {
        fail_illegal(core->runtime, "a copy from UB to UB takes none of transpose, cast, relu, sub and unit_flag");
        return core->runtime->status;
    }
    enum dtype dtype = copy->bytes % 2 ? DTYPE_U8 : DTYPE_U16;
    struct nw_vector move = {
        .op = OP_VCOPY,
        .operands = {copy->dst, copy->src},
        .elements = copy->bytes / dtype_get_bytes(dtype),
        .dtype = dtype,
        .rows = copy->bursts,
        .row_strides = {NW_OPTION((int64_t)instr->to.stride), NW_OPTION((int64_t)instr->from[0].stride)}};
    return nw_issue_vector(core, core->runtime->site, &move);
}

enum nw_status nw_issue_copy(struct nw_core *core, nw_site site, enum opcode op, const struct nw_copy *copy)
{
    struct nw_runtime *runtime = core->runtime;
    struct buffer_address dst, src;
    if (!begin_family_instruction(core, site, op, op == OP_COPY || op == OP_MEMCPY || op == OP_MEMCPY_ASYNC) ||
        !decode_address(runtime, copy->dst, &dst) || !decode_address(runtime, copy->src, &src))
        return runtime->status;
    if (op != OP_COPY)
        return issue_memcpy(core, op, copy, dst, src);
    struct instr instr = {.op = OP_COPY, .is_poll = copy->is_poll};
    if ((copy->cluster.is_set && !check_target(runtime, NW_TARGET_MLU, "the option cluster", nullptr)) ||
        !resolve_hint(runtime, copy->hint, dst.buffer->space == SPACE_GM, &instr) ||
        !check_option(runtime, "sub", copy->sub, 0, MAX_SUB) || !resolve_copy(runtime, copy, dst, src, &instr) ||
        !(copy->is_compact && instr.to.space == SPACE_GM ? resolve_compact_store(runtime, copy, src, &instr)
                                                         : resolve_padding(runtime, copy, dst, &instr)) ||
        !check_copy_fields(runtime, &instr))
        return runtime->status;
    if (instr.to.space == SPACE_UB && instr.from[0].space == SPACE_UB &&
        scalar_find_dma_pipe(get_scalar(core), &instr) == PIPE_ALL)
        return issue_copy_within_ub(core, copy, &instr);
    instr.to.sub = (uint8_t)get_option(copy->sub, instr.to.sub);
    return issue_instruction(core, &instr);
}

enum nw_status nw_issue_prefetch(struct nw_core *core, nw_site site, nw_address src, int64_t bytes,
                                 struct nw_option hint)
{
    struct nw_runtime *runtime = core->runtime;
    struct instr instr = {.op = OP_PREFETCH};
    struct buffer_address address;
    if (!begin_instruction(core, site, OP_PREFETCH) ||
        !decode_address_in(runtime, src, SPACE_GM, OP_PREFETCH, &address) ||
        !check_range(runtime, "bytes", bytes, 1, NW_MAX_BUFFER_BYTES) || !resolve_hint(runtime, hint, false, &instr) ||
        !resolve_operand(runtime, address, make_single_burst((uint64_t)bytes), 1, &instr.from[0]))
        return runtime->status;
    instr.shareable = address.buffer->is_shareable;
    return issue_instruction(core, &instr);
}

enum nw_status nw_issue_set_atomic(struct nw_core *core, nw_site site, const struct nw_option *operation,
                                   enum dtype dtype)
{
    struct nw_runtime *runtime = core->runtime;
    if (!begin_instruction(core, site, OP_SET_ATOMIC) ||
        (operation->is_set && !(check_atomic_operation(runtime, operation->value) && check_dtype(runtime, dtype) &&
                                require_form(runtime, OP_SET_ATOMIC, nullptr, dtype, dtype))))
        return runtime->status;
    struct instr instr = {
        .op = OP_SET_SPR,
        .call = OP_SET_ATOMIC,
        .spr = {
            .name = SPR_DMA_ATOMIC, .combine = (uint8_t)operation->value, .dtype = dtype, .value = operation->is_set}};
    return issue_instruction(core, &instr);
}
