/* What compiled Ascend C and npuwave know of each other, besides the runtime. Valid as C and as C++.
 *
 * A pointer to GM is an nw_address with NW_ASC_GM_TAG. One to on-chip memory is an offset, with or without
 * NW_ASC_LOCAL_TAG; the call that takes it knows which memory. Neither tag is an address of the host. */
#pragma once

#include "testbench/runtime/runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

constexpr uint64_t NW_ASC_GM_TAG = UINT64_C(1) << 62;
constexpr uint64_t NW_ASC_LOCAL_TAG = UINT64_C(1) << 61;

/* The lowering emits these three. */

struct nw_asc_location {
    const char *file;
    uint32_t line;
    nw_site site; /* 0 until it is first reached */
};

struct nw_asc_kernel {
    const char *name; /* mangled */
    void (*run)(const void *arguments);
    struct nw_asc_location *location;
    uint32_t code_bytes;
    uint8_t cube_count, vector_count; /* in each block; both 0 if the kernel does not declare them */
    bool uses_unit;                   /* it has a call that only the module's kind of core runs */
};

/* One translation unit, compiled for one kind of core. */
struct nw_asc_module {
    const struct nw_asc_kernel *kernels;
    char *variables_start, *variables_end; /* its mutable globals, of which each core has a copy */
    uint32_t kernel_count;
    uint32_t architecture; /* __NPU_ARCH__ */
    bool is_for_cube;
};

void nw_asc_register_module(const struct nw_asc_module *module);

/* Device code. */

enum nw_asc_call_flags {
    NW_ASC_VECTOR = 1,           /* only a vector core runs the call */
    NW_ASC_CUBE = 2,             /* only a cube core does */
    NW_ASC_TENSORS = 4,          /* its operands are tensors, which --cce-auto-sync orders */
    NW_ASC_ACCESS = 8,           /* it is a load or store, which issues nothing if its address is on the stack */
    NW_ASC_OFFSET = 16,          /* its pointer was cast from an integer, so it may be an offset in UB */
    NW_ASC_POLL = 32,            /* the exit of a loop depends on what it reads */
    NW_ASC_NO_INVALIDATION = 64, /* and that loop has no dcci */
};

struct nw_core *nw_asc_get_core(void);
void nw_asc_get_core_info(struct nw_core_info *info);
/* Precedes each call that may issue an instruction, and returns its site. A header gives only `flags`; the lowering
 * adds the user's line, the scalar cycles since the last count, and the offset in the kernel's code. */
nw_site nw_asc_enter_call(struct nw_asc_location *location, uint32_t flags, uint32_t cycles, uint32_t code_offset);
void nw_asc_count_cycles(uint32_t cycles);
/* Waits until the scalar pipe has issued every instruction so far, so that the core's time is current. */
void nw_asc_wait_for_issue(void);
/* Ends the run as bad input: the program uses `feature`, which is not modelled. Call nw_asc_enter_call first. */
void nw_asc_reject_unmodelled(const char *feature);
/* Ends the run with a finding. Call nw_asc_enter_call first. */
void nw_asc_fail_assertion(const char *message);
/* Adds `name`, a call of the high-level API, to the `library_calls` of the running task's profile. */
void nw_asc_record_library_call(const char *name);

/* npuwave's own GM for the high-level API, with room for a copy of each vector core's UB. */
uint8_t *nw_asc_get_system_workspace(void);

/* The address of a GM pointer. If it has none, the next call is out_of_bounds. */
nw_address nw_asc_resolve_gm(const volatile void *pointer);
/* These copy or set bytes by scalar accesses of at least `min_width` bytes. Any pointer may be to GM, UB or the stack.
 */
void nw_asc_move_bytes(void *dst, const void *src, uint64_t bytes, uint32_t min_width);
void nw_asc_set_bytes(void *dst, uint8_t value, uint64_t bytes, uint32_t min_width);

/* Precedes a polling load or atomic whose value is only compared with `operand`. `relation` is the set of
 * comparison_outcome that makes the comparison true, and `is_left` says that the value is its first operand. */
void nw_asc_set_poll_threshold(uint32_t relation, uint32_t is_left, int64_t operand);

/* Issues an OP_ATOM, and returns the value that it replaced. Call nw_asc_enter_call first. */
union element nw_asc_apply_atomic(const struct nw_access *access);

/* The pointer to an array that is declared in `space`. It is allocated when a core first reaches `location`. */
void *nw_asc_get_static_array(struct nw_asc_location *location, uint32_t space, uint32_t bytes);
/* The end of those so far, where dynamic buffers begin. */
uint32_t nw_asc_get_static_bytes(enum space space);

/* The bounds of a function that is declared __simd_vf__. */
void nw_asc_begin_vector_function(void);
void nw_asc_end_vector_function(void);

/* An integer result saturates, and a float overflows to infinity. */
void nw_asc_convert_scalar(enum dtype to, void *result, enum dtype from, const void *value, enum rounding rounding);

struct nw_asc_print_argument {
    union element value; /* a pointer is an integer */
    bool is_float;
};
void nw_asc_print(const char *format, const struct nw_asc_print_argument *arguments, uint32_t argument_count);

/* TPipe. Each call that issues follows nw_asc_enter_call. */

struct nw_asc_queue;

/* The running core's TPipe object. */
void nw_asc_set_pipe(void *pipe);
void *nw_asc_get_pipe(void);
/* Forgets every buffer and queue. With `waits`, first waits for the flags of their freed buffers. */
void nw_asc_reset_pipe(bool waits);
/* Returns the offset of `bytes` more in `space`. */
uint32_t nw_asc_allocate_local(enum space space, uint32_t bytes);
uint32_t nw_asc_get_allocated_bytes(enum space space);
/* Gives the lowest free id of the flags from `from` to `to`, and with `reserves` keeps it until it is released. */
int32_t nw_asc_find_event(enum pipe_id from, enum pipe_id to, bool reserves);
void nw_asc_release_event(enum pipe_id from, enum pipe_id to, int32_t id);
uint8_t nw_asc_allocate_mutex(void);
void nw_asc_release_mutex(uint8_t id);
/* Sets or waits for a pipe flag, unless the core lacks one of its pipes, as either kind does in a mixed kernel. */
void nw_asc_issue_flag(enum opcode op, enum pipe_id from, enum pipe_id to, int32_t id);

struct nw_asc_buffer {
    uint32_t offset, bytes;
};
/* A queue of at most `depth` tensors, which `producer` writes and `consumer` reads. It reuses `queue`, if any. */
struct nw_asc_queue *nw_asc_create_queue(struct nw_asc_queue *queue, enum space space, enum pipe_id producer,
                                         enum pipe_id consumer, uint32_t depth);
void nw_asc_add_buffer(struct nw_asc_queue *queue, uint32_t offset, uint32_t bytes);
void nw_asc_allocate_tensor(struct nw_asc_queue *queue, struct nw_asc_buffer *range);
/* A tensor is known by any offset in its buffer. PIPE_ALL selects the queue's own pipes. */
bool nw_asc_enqueue_tensor(struct nw_asc_queue *queue, uint32_t offset, enum pipe_id producer, enum pipe_id consumer);
void nw_asc_dequeue_tensor(struct nw_asc_queue *queue, struct nw_asc_buffer *range);
void nw_asc_free_tensor(struct nw_asc_queue *queue, uint32_t offset);
/* In a queue of depth 0 the caller keeps the tensors, so it names the one to dequeue. */
void nw_asc_dequeue_in_place(struct nw_asc_queue *queue, uint32_t offset);
/* Waits for the flags of its freed buffers, which releases their ids. */
void nw_asc_free_events(struct nw_asc_queue *queue);
/* The same for every buffer within a range. */
void nw_asc_free_events_in(enum space space, uint32_t offset, uint32_t bytes);
/* A tag belongs to the buffer at `offset`. */
void nw_asc_set_tensor_tag(enum space space, uint32_t offset, int32_t tag);
int32_t nw_asc_get_tensor_tag(enum space space, uint32_t offset);
uint32_t nw_asc_count_queued_tensors(const struct nw_asc_queue *queue);
bool nw_asc_has_idle_buffer(const struct nw_asc_queue *queue);

/* Host code. */

/* Associates a kernel's host stub with its mangled name. */
void nw_asc_register_stub(const void *stub, const char *name);
/* A launch is these three calls, with one of the second for each argument. */
void nw_asc_configure_launch(uint64_t block_count, void *stream, const char *file, uint32_t line);
void nw_asc_set_launch_argument(const void *value, size_t bytes, size_t offset);
void nw_asc_launch_kernel(const void *stub);
/* In place of exit(). */
[[noreturn]] void nw_asc_exit(int status);
/* A property of the chip, such as "blocks" or "ub_bytes"; 0 if it has none of that name. */
uint64_t nw_asc_get_property(const char *name);

#ifdef __cplusplus
}
#endif
