/* TPipe and its queues: on-chip allocation, event ids, and the flags that passing a tensor implies. */
#include <inttypes.h>
#include <string.h>

#include "testbench/frontends/ascendc/device.h"

/* Assumed: the scalar work of the vendor's bookkeeping in each call on a queue. */
constexpr uint32_t QUEUE_CALL_CYCLES = 8;
constexpr unsigned USER_MUTEX_COUNT = 28; /* published; the vendor reserves the rest */

static struct local_memory *get_local_memory(void)
{
    return &get_running_core()->memory;
}

uint32_t nw_asc_allocate_local(enum space space, uint32_t bytes)
{
    struct device_core *device = get_running_core();
    uint32_t offset = device->memory.allocated_bytes[space];
    uint64_t capacity = nw_runtime_get_memory_bytes(current_program->runtime, space);
    if (offset + (uint64_t)bytes > capacity)
        fail_on_device(device, NW_OUT_OF_BOUNDS, "a buffer needs %u bytes, but %s has %" PRIu64 " of %" PRIu64 " left",
                       bytes, space_names[space], capacity - offset, capacity);
    device->memory.allocated_bytes[space] += (uint32_t)nw_round_up(bytes, MEM_BEAT);
    return offset;
}

uint32_t nw_asc_get_allocated_bytes(enum space space)
{
    return get_local_memory()->allocated_bytes[space];
}

void *nw_asc_get_static_array(struct nw_asc_location *location, uint32_t space, uint32_t bytes)
{
    struct local_memory *memory = get_local_memory();
    size_t index = 0;
    while (index < memory->static_arrays.count && memory->static_arrays.at[index].location != location)
        index++;
    if (index == memory->static_arrays.count) {
        nw_asc_enter_call(location, NW_ASC_ACCESS, 0, 0);
        nw_push(&memory->static_arrays, (struct static_array){location, nw_asc_allocate_local(space, bytes)});
        memory->static_bytes[space] = memory->allocated_bytes[space];
    }
    uint64_t tag = NW_ASC_LOCAL_TAG | (uint64_t)(space - SPACE_UB) << NW_ASC_SPACE_SHIFT;
    return (void *)(tag | memory->static_arrays.at[index].offset); // NOLINT(performance-no-int-to-ptr)
}

uint32_t nw_asc_get_static_bytes(enum space space)
{
    return get_local_memory()->static_bytes[space];
}

static bool has_pipe(const struct device_core *device, enum pipe_id pipe)
{
    bool is_cube_pipe = pipe == PIPE_M || pipe == PIPE_MTE1 || pipe == PIPE_FIX;
    return device->kind == UNIT_KIND_CUBE ? pipe != PIPE_V : !is_cube_pipe;
}

/* Within one pipe, the set is a barrier and the wait is nothing. */
void nw_asc_issue_flag(enum opcode op, enum pipe_id from, enum pipe_id to, int32_t id)
{
    struct device_core *device = get_running_core();
    if (!has_pipe(device, from) || !has_pipe(device, to))
        return;
    if (from != to)
        nw_issue_sync(device->core, device->site, &(struct nw_sync){.op = op, .pipe = from, .to = to, .id = id});
    else if (op == OP_SET_FLAG)
        nw_issue_pipe_barrier(device->core, device->site, from);
}

int32_t nw_asc_find_event(enum pipe_id from, enum pipe_id to, bool reserves)
{
    uint8_t *reserved = &get_local_memory()->reserved_events[from][to];
    if (*reserved == UINT8_MAX)
        fail_on_device(get_running_core(), NW_ILLEGAL,
                       "all %d event ids from %s to %s are in use; release one, or call FreeAllEvent on a queue",
                       PIPE_FLAG_IDS, pipe_names[from], pipe_names[to]);
    int32_t id = (int32_t)nw_find_lowest_bit((uint8_t)~*reserved);
    *reserved |= (uint8_t)(reserves << id);
    return id;
}

void nw_asc_release_event(enum pipe_id from, enum pipe_id to, int32_t id)
{
    if (id < 0 || id >= PIPE_FLAG_IDS)
        fail_on_device(get_running_core(), NW_ILLEGAL, "an event id must be from 0 to %d, but got %d",
                       PIPE_FLAG_IDS - 1, id);
    get_local_memory()->reserved_events[from][to] &= (uint8_t)~(1U << id);
}

uint8_t nw_asc_allocate_mutex(void)
{
    uint32_t *reserved = &get_local_memory()->reserved_mutexes;
    unsigned id = nw_find_lowest_bit(~(uint64_t)*reserved);
    if (id >= USER_MUTEX_COUNT)
        fail_on_device(get_running_core(), NW_ILLEGAL, "all %u mutex ids are in use; release one", USER_MUTEX_COUNT);
    *reserved |= 1U << id;
    return (uint8_t)id;
}

void nw_asc_release_mutex(uint8_t id)
{
    if (id < USER_MUTEX_COUNT)
        get_local_memory()->reserved_mutexes &= ~(1U << id);
}

/* A buffer keeps an id while they last, so its own round trip separates two sets however far the consumer lags.
 * Buffers take the highest ids, as programs take the lowest. */
static int32_t reserve_buffer_event(struct queue_buffer *buffer, enum pipe_id from, enum pipe_id to)
{
    struct local_memory *memory = get_local_memory();
    uint8_t *reserved = &memory->reserved_events[from][to], *owned = &memory->owned_events[from][to];
    uint8_t *bit = &buffer->owned_events[from][to];
    if (!*bit || *bit & *reserved)
        for (*bit = 1U << (PIPE_FLAG_IDS - 1); *bit & (*reserved | *owned);)
            *bit >>= 1;
    if (!*bit)
        return nw_asc_find_event(from, to, true);
    *owned |= *bit;
    *reserved |= *bit;
    return (int32_t)nw_find_lowest_bit(*bit);
}

static void set_flag(struct queue_buffer *buffer, enum pipe_id from, enum pipe_id to)
{
    buffer->flag = (struct pending_flag){from, to, from == to ? 0 : reserve_buffer_event(buffer, from, to), from != to};
    nw_asc_issue_flag(OP_SET_FLAG, from, to, buffer->flag.id);
}

static void wait_for_flag(struct pending_flag *flag)
{
    if (!flag->is_set)
        return;
    nw_asc_issue_flag(OP_WAIT_FLAG, flag->from, flag->to, flag->id);
    nw_asc_release_event(flag->from, flag->to, flag->id);
    flag->is_set = false;
}

void nw_asc_free_events(struct nw_asc_queue *queue)
{
    if (queue)
        NW_EACH (buffer, &queue->buffers)
            if (buffer->state == BUFFER_FREE)
                wait_for_flag(&buffer->flag);
}

void nw_asc_free_events_in(enum space space, uint32_t offset, uint32_t bytes)
{
    NW_EACH (queue, &get_local_memory()->queues)
        if ((*queue)->space == space && (*queue)->buffers.count &&
            (*queue)->buffers.at[0].range.offset - offset < bytes)
            nw_asc_free_events(*queue);
}

void nw_asc_set_pipe(void *pipe)
{
    get_local_memory()->pipe = pipe;
}

void *nw_asc_get_pipe(void)
{
    return get_local_memory()->pipe;
}

static struct tensor_tag *find_tag(enum space space, uint32_t offset)
{
    struct local_memory *memory = get_local_memory();
    NW_EACH (tag, &memory->tags)
        if (tag->space == space && tag->offset == offset)
            return tag;
    nw_push(&memory->tags, (struct tensor_tag){space, offset, 0});
    return &memory->tags.at[memory->tags.count - 1];
}

void nw_asc_set_tensor_tag(enum space space, uint32_t offset, int32_t tag)
{
    find_tag(space, offset)->value = tag;
}

int32_t nw_asc_get_tensor_tag(enum space space, uint32_t offset)
{
    return find_tag(space, offset)->value;
}

/* The queues stay, without buffers, as the kernel's TQue objects still point to them. */
void nw_asc_reset_pipe(bool waits)
{
    struct local_memory *memory = get_local_memory();
    NW_EACH (queue, &memory->queues) {
        assert(*queue);
        if (waits)
            nw_asc_free_events(*queue);
        (*queue)->buffers.count = (*queue)->next_index = (*queue)->queued_count = 0;
    }
    memcpy(memory->allocated_bytes, memory->static_bytes, sizeof(memory->static_bytes));
    memset(memory->reserved_events, 0, sizeof(memory->reserved_events));
    memset(memory->owned_events, 0, sizeof(memory->owned_events));
}

struct nw_asc_queue *nw_asc_create_queue(struct nw_asc_queue *queue, enum space space, enum pipe_id producer,
                                         enum pipe_id consumer, uint32_t depth)
{
    if (!queue) {
        queue = nw_alloc(1, sizeof(*queue));
        nw_push(&get_local_memory()->queues, queue);
    }
    nw_asc_free_events(queue);
    *queue = (struct nw_asc_queue){space, producer, consumer, depth, .buffers = queue->buffers};
    queue->buffers.count = 0;
    return queue;
}

void nw_asc_add_buffer(struct nw_asc_queue *queue, uint32_t offset, uint32_t bytes)
{
    nw_push(&queue->buffers,
            (struct queue_buffer){.range = {offset, bytes}, .producer = queue->producer, .consumer = queue->consumer});
}

static void begin_queue_call(const struct nw_asc_queue *queue, const char *call)
{
    get_running_core()->pending_cycles += QUEUE_CALL_CYCLES;
    if (!queue || !queue->buffers.count)
        fail_on_device(get_running_core(), NW_ILLEGAL, "%s needs a queue that InitBuffer has given buffers", call);
}

static struct queue_buffer *find_buffer(struct nw_asc_queue *queue, uint32_t offset, const char *call)
{
    begin_queue_call(queue, call);
    NW_EACH (buffer, &queue->buffers)
        if (offset - buffer->range.offset < nw_max(buffer->range.bytes, 1))
            return buffer;
    fail_on_device(get_running_core(), NW_ILLEGAL, "%s got a tensor at byte %u, which is in no buffer of this queue",
                   call, offset);
}

void nw_asc_allocate_tensor(struct nw_asc_queue *queue, struct nw_asc_buffer *range)
{
    begin_queue_call(queue, "AllocTensor");
    for (size_t tried = 0; tried < queue->buffers.count; tried++) {
        struct queue_buffer *buffer = &queue->buffers.at[queue->next_index];
        queue->next_index = (queue->next_index + 1) % queue->buffers.count;
        if (buffer->state == BUFFER_FREE) {
            wait_for_flag(&buffer->flag);
            buffer->state = BUFFER_ALLOCATED;
            *range = buffer->range;
            return;
        }
    }
    fail_on_device(get_running_core(), NW_DEADLOCK,
                   "AllocTensor would wait for ever: all %zu buffers of its queue are in use; call FreeTensor first",
                   queue->buffers.count);
}

bool nw_asc_enqueue_tensor(struct nw_asc_queue *queue, uint32_t offset, enum pipe_id producer, enum pipe_id consumer)
{
    struct queue_buffer *buffer = find_buffer(queue, offset, "EnQue");
    if (buffer->state == BUFFER_ENQUEUED)
        fail_on_device(get_running_core(), NW_ILLEGAL, "EnQue got a tensor that is already in the queue");
    if (queue->depth && queue->queued_count == queue->depth)
        fail_on_device(get_running_core(), NW_ILLEGAL,
                       "EnQue overflows a queue of depth %u; call DeQue first, or declare a greater depth",
                       queue->depth);
    wait_for_flag(&buffer->flag);
    buffer->producer = producer == PIPE_ALL ? queue->producer : producer;
    buffer->consumer = consumer == PIPE_ALL ? queue->consumer : consumer;
    set_flag(buffer, buffer->producer, buffer->consumer);
    buffer->state = BUFFER_ENQUEUED;
    buffer->sequence = queue->enqueue_count++;
    queue->queued_count++;
    return true;
}

static void dequeue_buffer(struct nw_asc_queue *queue, struct queue_buffer *buffer)
{
    if (!buffer || buffer->state != BUFFER_ENQUEUED)
        fail_on_device(get_running_core(), NW_ILLEGAL, "DeQue finds no tensor; call EnQue first");
    wait_for_flag(&buffer->flag);
    buffer->state = BUFFER_DEQUEUED;
    queue->queued_count--;
}

void nw_asc_dequeue_tensor(struct nw_asc_queue *queue, struct nw_asc_buffer *range)
{
    begin_queue_call(queue, "DeQue");
    struct queue_buffer *oldest = nullptr;
    NW_EACH (buffer, &queue->buffers)
        if (buffer->state == BUFFER_ENQUEUED && (!oldest || buffer->sequence < oldest->sequence))
            oldest = buffer;
    dequeue_buffer(queue, oldest);
    *range = oldest->range;
}

void nw_asc_free_tensor(struct nw_asc_queue *queue, uint32_t offset)
{
    struct queue_buffer *buffer = find_buffer(queue, offset, "FreeTensor");
    if (buffer->state == BUFFER_FREE || buffer->state == BUFFER_ENQUEUED)
        fail_on_device(get_running_core(), NW_ILLEGAL, "FreeTensor got a tensor that is %s",
                       buffer->state == BUFFER_FREE ? "already free" : "still in the queue; call DeQue first");
    set_flag(buffer, buffer->consumer, queue->producer);
    buffer->state = BUFFER_FREE;
}

void nw_asc_dequeue_in_place(struct nw_asc_queue *queue, uint32_t offset)
{
    dequeue_buffer(queue, find_buffer(queue, offset, "DeQue"));
}

uint32_t nw_asc_count_queued_tensors(const struct nw_asc_queue *queue)
{
    return queue ? queue->queued_count : 0;
}

bool nw_asc_has_idle_buffer(const struct nw_asc_queue *queue)
{
    if (queue)
        NW_EACH (buffer, &queue->buffers)
            if (buffer->state == BUFFER_FREE)
                return true;
    return false;
}
