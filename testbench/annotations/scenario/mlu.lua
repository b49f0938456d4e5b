---@meta
-- What the Cambricon MLU adds; see docs/mlu.md.

---@class Hardware
---@field chips integer
---@field clusters integer
---@field cores_per_cluster integer
---@field cores integer
---@field nram_bytes integer
---@field wram_bytes integer
---@field sram_bytes integer
---@field ldram_bytes integer

---@class Core
---@field x integer on an MLU, the task's coordinate in `dim`
---@field y integer likewise
---@field z integer likewise
---@field core integer within its cluster
---@field cores integer
---@field cluster integer within its job
---@field clusters integer
---@field job integer
---@field jobs integer
---@field chip integer

---@class Queue

---@class Launch
---@field type? "block"|"union1"|"union2"|"union4"|"union8"|"union16" an MLU's job; "block" by default
---@field dim? integer|integer[]|{ x?: integer, y?: integer, z?: integer } an MLU's tasks
---@field core? fun(c: Core) the MLU Cores' program
---@field memcore? fun(c: Core) the Memory Cores' program
---@field chip? integer which MLU
---@field queue? Queue

---@class BufferOptions
---@field chip? integer which MLU's GDRAM
---@field constant? boolean on an MLU, only the host may write it

---An MLU Core's data.
---@type Address
NRAM = nil

---An MLU Core's weights.
---@type Address
WRAM = nil

---What a cluster shares.
---@type Address
SRAM = nil

---The running core's own part of GDRAM.
---@type Address
LDRAM = nil

---The pipe of copies to and from GDRAM.
---@type Pipe
IO = nil

---The pipe of copies on chip.
---@type Pipe
MOVE = nil

---The pipe of arithmetic.
---@type Pipe
COMPUTE = nil

---A buffer in the host's memory.
---@type fun(name: string, bytes: integer): Address
host_memory = nil

---A new queue, whose kernels and copies run in order.
---@type fun(options?: { chip?: integer }): Queue
queue = nil

---Waits for a queue. Gives the time in ns at which its last task ended.
---@type fun(queue?: Queue): number
sync_queue = nil

---@class MemcpyOptions: Bursts
---@field atomic? Combination in a program: combine with the destination
---@field dtype? Dtype of an atomic's elements
---@field cluster? integer in a program: whose SRAM is the destination
---@field queue? Queue on the host
---@field after? Task[] on the host

---A copy that is complete when it returns. On the host it gives its duration in ns.
---@type fun(dst: Address, src: Address, bytes: integer, options?: MemcpyOptions): number?
memcpy = nil

---A copy that is only started. On the host it gives its task.
---@type fun(dst: Address, src: Address, bytes: integer, options?: MemcpyOptions): Task
memcpy_async = nil

---@class ConvOptions
---@field accumulate? boolean add to dst rather than replace it

---@class ConvShape
---@field height? integer
---@field width integer
---@field in_channels integer
---@field out_channels integer
---@field kernel_height? integer
---@field kernel_width? integer
---@field stride_y? integer
---@field stride_x? integer

---A convolution on COMPUTE. The sides of the shape that are left out are 1.
---@type fun(dst: Address, src: Address, filter: Address, shape: ConvShape, dtype: Dtype, o?: ConvOptions)
conv = nil

---c = a x b on COMPUTE, where a is m by k and b is k by n.
---@type fun(c: Address, a: Address, b: Address, m: integer, n: integer, k: integer, dtype: Dtype, o?: ProductOptions)
matmul = nil

---A view whose elements, from 0, are loaded and stored by the scalar pipe.
---@type fun(address: Address, dtype: Dtype): table<integer, number>
array = nil

---Waits for all the core's pipes.
---@type fun()
sync = nil

---Waits for IO.
---@type fun()
sync_io = nil

---Waits for MOVE.
---@type fun()
sync_move = nil

---Waits for COMPUTE.
---@type fun()
sync_compute = nil

---A barrier of the cluster's cores.
---@type fun()
sync_cluster = nil

---A barrier of the job's cores.
---@type fun()
sync_all = nil

---A barrier of the job's MLU Cores.
---@type fun()
sync_all_ipu = nil

---A barrier of the job's Memory Cores.
---@type fun()
sync_all_mpu = nil
