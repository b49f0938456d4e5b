/* The messages by which vector cores use their cube core's Matmul. The bytes pass outside the model; cross-core flags
 * give them their order, and busy cycles their cost. */
#include <string.h>

#include "testbench/frontends/ascendc/device.h"
#include "testbench/frontends/ascendc/matmul_abi.h"
#include "testbench/runtime/syncs.h"

/* On the cube core, the id of a vector core's messages is its index, and this one counts those of both. The vendor
 * reserves it too. */
constexpr int32_t ANY_MESSAGE_ID = 15;
constexpr int32_t ACKNOWLEDGEMENT_ID = 1; /* on a vector core */
constexpr int32_t COPY_EVENT_ID = PIPE_FLAG_IDS - 1;
constexpr uint32_t MAILBOX_DEPTH = 7; /* two full mailboxes fit in a counter */
/* Assumed, for the sender's MTE3 and again for the receiver's scalar pipe: an access to GM on the 910B, and to a buffer
 * within the block on the 950. */
constexpr int64_t GM_MESSAGE_CYCLES = 250;
constexpr int64_t LOCAL_MESSAGE_CYCLES = 50;

struct message {
    uint64_t number; /* within its block */
    nw_site site;
    bool needs_acknowledgement;
    bool is_copy;
    enum opcode copy_op;
    union {
        char bytes[NW_ASC_MAX_MESSAGE_BYTES];
        struct nw_copy copy;
        struct nw_matrix_copy matrix_copy;
    };
};

struct mailbox {
    bool is_open;
    uint64_t posted_count, received_count;
    struct message messages[MAILBOX_DEPTH];
};

struct block_mailboxes {
    struct mailbox from[MAX_SUB + 1];
    uint32_t signalled_count; /* waits for ANY_MESSAGE_ID that no received message accounts for yet */
};

static struct block_mailboxes *get_mailboxes(const struct device_core *device)
{
    struct ascendc_program *program = current_program;
    if (!program->mailboxes)
        program->mailboxes =
            nw_arena_alloc(&program->arena, nw_asc_get_property("blocks"), sizeof(*program->mailboxes));
    return &program->mailboxes[nw_core_get_info(device->core).physical_block];
}

static void charge_message(const struct device_core *device, enum pipe_id pipe)
{
    bool is_in_gm = nw_runtime_get_architecture(current_program->runtime) == 2201;
    nw_issue_busy(device->core, device->site, pipe, is_in_gm ? GM_MESSAGE_CYCLES : LOCAL_MESSAGE_CYCLES);
}

static void wait_for_counter(const struct device_core *device, int32_t id)
{
    nw_issue_sync(device->core, device->site, &(struct nw_sync){.op = OP_WAIT_FLAG_DEV, .pipe = PIPE_S, .id = id});
}

uint32_t nw_asc_count_vector_cores(void)
{
    return get_running_core()->core->base.party.vector_cores;
}

static struct mailbox *get_own_mailbox(const struct device_core *device)
{
    return &get_mailboxes(device)->from[nw_core_get_info(device->core).sub];
}

void nw_asc_set_mailbox_open(bool is_open)
{
    get_own_mailbox(get_running_core())->is_open = is_open;
}

bool nw_asc_is_mailbox_open(void)
{
    return get_own_mailbox(get_running_core())->is_open;
}

static void post_message(struct device_core *device, struct message *message)
{
    if (device->launch->is_vector_only)
        fail_on_device(device, NW_ILLEGAL, "Matmul needs a cube core, but this kernel has only vector cores");
    nw_asc_wait_for_issue();
    uint32_t sub = nw_core_get_info(device->core).sub;
    struct block_mailboxes *block = get_mailboxes(device);
    struct mailbox *mailbox = &block->from[sub];
    message->site = device->site;
    message->number = block->from[0].posted_count + block->from[1].posted_count;
    message->needs_acknowledgement |= mailbox->posted_count - mailbox->received_count == MAILBOX_DEPTH - 1;
    mailbox->messages[mailbox->posted_count++ % MAILBOX_DEPTH] = *message;
    charge_message(device, PIPE_MTE3);
    issue_pair_flag(device->core, device->site, PIPE_MTE3, sub, (int32_t)sub);
    issue_pair_flag(device->core, device->site, PIPE_MTE3, sub, ANY_MESSAGE_ID);
    if (message->needs_acknowledgement)
        wait_for_counter(device, ACKNOWLEDGEMENT_ID);
}

void nw_asc_post_message(const void *bytes, uint32_t byte_count)
{
    struct message message = {};
    memcpy(message.bytes, bytes, byte_count);
    post_message(get_running_core(), &message);
}

nw_address nw_asc_get_staging_address(nw_address ub_address)
{
    struct nw_core_info info = nw_core_get_info(get_running_core()->core);
    uint64_t index = info.physical_block * nw_asc_get_property("subs") + info.sub;
    return current_program->system_workspace + (int64_t)(index * nw_asc_get_property("ub_bytes")) + ub_address -
           nw_get_memory_base(SPACE_UB);
}

/* From the start of a copy's source to the end of its last burst. */
static int64_t count_source_bytes(const struct message *message)
{
    const struct nw_copy *copy = &message->copy;
    const struct nw_matrix_copy *matrix = &message->matrix_copy;
    if (message->copy_op == OP_COPY)
        return copy->bytes + (copy->bursts.is_set ? (copy->bursts.value - 1) * copy->src_stride.value : 0);
    return (matrix->matrices.value - 1) * matrix->src_matrix_stride.value +
           (matrix->rows - 1) * matrix->src_stride.value +
           (int64_t)dtype_compute_size(matrix->dtype, (uint64_t)matrix->columns);
}

void nw_asc_forward_copy(enum opcode op, const void *request)
{
    struct device_core *device = get_running_core();
    struct message message = {.is_copy = true, .copy_op = op};
    memcpy(message.bytes, request, op == OP_COPY ? sizeof(message.copy) : sizeof(message.matrix_copy));
    nw_address *source = op == OP_COPY ? &message.copy.src : &message.matrix_copy.src;
    if (!nw_is_gm_address(current_program->runtime, *source)) {
        struct nw_copy store = {nw_asc_get_staging_address(*source), *source, .bytes = count_source_bytes(&message)};
        nw_issue_copy(device->core, device->site, OP_COPY, &store);
        *source = store.dst;
        message.needs_acknowledgement = true; /* before the staged bytes may be overwritten */
    }
    post_message(device, &message);
}

static void order_pipes(enum pipe_id from, enum pipe_id to)
{
    nw_asc_issue_flag(OP_SET_FLAG, from, to, COPY_EVENT_ID);
    nw_asc_issue_flag(OP_WAIT_FLAG, from, to, COPY_EVENT_ID);
}

static void issue_forwarded_copy(const struct device_core *device, const struct message *message)
{
    order_pipes(PIPE_MTE1, PIPE_MTE2);
    if (message->copy_op == OP_COPY)
        nw_issue_copy(device->core, message->site, OP_COPY, &message->copy);
    else
        nw_issue_matrix_copy(device->core, message->site, message->copy_op, &message->matrix_copy);
    order_pipes(PIPE_MTE2, PIPE_MTE1);
}

/* The index of the vector core with the oldest message that has arrived, or -1. */
static int find_sender(const struct device_core *device, const struct block_mailboxes *block, uint32_t sub_mask)
{
    int sender = -1;
    uint64_t oldest_number = UINT64_MAX;
    for (int sub = 0; sub <= MAX_SUB; sub++) {
        const struct mailbox *mailbox = &block->from[sub];
        uint64_t number = mailbox->messages[mailbox->received_count % MAILBOX_DEPTH].number;
        if (sub_mask >> sub & 1 && mailbox->received_count < mailbox->posted_count && number < oldest_number &&
            is_cross_core_flag_set(device->core, sub)) {
            sender = sub;
            oldest_number = number;
        }
    }
    return sender;
}

static uint32_t wait_for_sender(struct device_core *device, struct block_mailboxes *block, uint32_t sub_mask)
{
    int sub = -1;
    nw_asc_wait_for_issue();
    while (!block->signalled_count || (sub = find_sender(device, block, sub_mask)) < 0) {
        wait_for_counter(device, ANY_MESSAGE_ID);
        nw_asc_wait_for_issue();
        block->signalled_count++;
    }
    block->signalled_count--;
    wait_for_counter(device, sub);
    charge_message(device, PIPE_S);
    return (uint32_t)sub;
}

uint32_t nw_asc_receive_message(void *bytes, uint32_t byte_count, uint32_t sub_mask)
{
    struct device_core *device = get_running_core();
    struct block_mailboxes *block = get_mailboxes(device);
    for (;;) {
        uint32_t sub = wait_for_sender(device, block, sub_mask);
        struct mailbox *mailbox = &block->from[sub];
        const struct message *message = &mailbox->messages[mailbox->received_count++ % MAILBOX_DEPTH];
        if (message->is_copy)
            issue_forwarded_copy(device, message);
        if (message->needs_acknowledgement)
            issue_pair_flag(device->core, device->site, PIPE_MTE2, sub, ACKNOWLEDGEMENT_ID);
        if (!message->is_copy) {
            memcpy(bytes, message->bytes, byte_count);
            return sub;
        }
    }
}

void nw_asc_post_reply(uint32_t sub, int32_t id)
{
    const struct device_core *device = get_running_core();
    issue_pair_flag(device->core, device->site, PIPE_FIX, sub, id);
}
