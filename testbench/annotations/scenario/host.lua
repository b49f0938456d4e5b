---@meta
-- The calls of a scenario's host; see docs/scenarios.md.

---Add byte offsets to it. It remembers its buffer.
---@alias Address integer
---@alias Dtype "i8"|"u8"|"i16"|"u16"|"i32"|"u32"|"i64"|"u64"|"f16"|"bf16"|"f32"|NarrowDtype
---@alias NarrowDtype "i4"|"fp8"|"fp8_e5m2"|"hif8"|"e8m0"|"mxfp4"|"fp4_e1m2"

---@class Hardware
---@field clock_ghz number
---@field l2_bytes integer
---@field matrix_types Dtype[] those that the matrix pipes multiply
---@field blocks integer
---@field subs integer vector cores in a block
---@field ub_bytes integer
---@field l1_bytes integer
---@field l0a_bytes integer
---@field l0b_bytes integer
---@field l0c_bytes integer
---@field vector_register_bytes integer 0 if the vector pipe has no registers

---@class Core
---@field index integer among the launched cores of its kind, from 0
---@field count integer of those cores
---@field block integer
---@field blocks integer
---@field sub integer which vector core of its block
---@field core_id integer the chip's block that it runs on

---@class Task

---@class Launch
---@field blocks? integer those beyond the chip's run in waves
---@field subs? integer vector cores in a block; 2 by default
---@field aic? fun(c: Core) the cube core's program
---@field aiv? fun(c: Core) the vector cores' program
---@field cpu? fun(c: Core) the coherent CPU agent's program
---@field after? Task[] tasks that must end first
---@field preload? boolean false leaves out the I-cache's preload
---@field ffts? boolean false leaves FFTS_BASE_ADDR for the program to set

---@class BufferOptions
---@field initialized? boolean false leaves it undefined until it is written; true by default
---@field shareable? boolean the directory keeps it coherent with the CPU; true by default

---@class Row
---@field [integer] string
---@field where string its file and line

---Facts of the chip.
---@type Hardware
hw = nil

---The default chip; `--chip` wins. It comes before anything that uses the chip.
---@type fun(name: string)
chip = nil

---A value that `--set` and `--vary` replace. The default gives its type. Declare it before the first task.
---@type fun(name: string, default: any, help?: string, range?: { min?: number|string, max?: number|string }): any
param = nil

---A page-aligned buffer in global memory. It reads as zero and is in no cache.
---@type fun(name: string, bytes: integer, options?: BufferOptions): Address
gm = nil

---A named buffer in an on-chip memory, at the same offset on every core.
---@type fun(memory: Address, name: string, bytes: integer): Address
alloc = nil

---Its elements, by an index from 0. They are computed on demand, and take no memory.
---@class RandomTensor
---@field [integer] number
---@field dot function (first, stride, other, other_first, other_stride, n): the sum of n products

---@alias Values number|RandomTensor|fun(index: integer): number

---Writes n elements to DRAM, and leaves them in no cache. The index counts from 0.
---@type fun(address: Address, n: integer, dtype: Dtype, value: Values)
fill = nil

---Like fill, with uniform random elements from `low` to `high`: integers if both limits are integers.
---@type fun(address: Address, n: integer, dtype: Dtype, low: number, high: number): RandomTensor
fill_random = nil

---Checks that each of n elements is within `tolerance * (1 + abs(expected))` of its expected value.
---@type fun(address: Address, n: integer, dtype: Dtype, expected: Values, tolerance?: number): boolean
check_values = nil

---Reads one element, dirty L2 included.
---@type fun(address: Address, dtype: Dtype): number
peek = nil

---Puts the range into L2, and its pages into the TLBs.
---@type fun(address: Address, bytes: integer)
warm = nil

---Writes a raw, .npy, .npz or safetensors file to DRAM. `dtype` converts its elements; `tensor` selects one by name.
---@type fun(address: Address, file: string, options?: { dtype?: Dtype, tensor?: string, count?: integer })
fill_from = nil

---Writes the range to a file in the output directory: a .npy file if `name` ends so, and otherwise raw bytes.
---@type fun(address: Address, bytes: integer, name: string, options?: { dtype?: Dtype, shape?: integer[] })
save = nil

---@alias ComparisonOptions { tensor?: string, count?: integer }

---Checks that each element is within `tolerance * (1 + abs(expected))` of the file's.
---@type fun(address: Address, file: string, dtype?: Dtype, tolerance?: number, options?: ComparisonOptions): boolean
check_against = nil

---The rows that are not empty, each a list of trimmed texts.
---@type fun(file: string): Row[]
read_csv = nil

---The value of a JSON file. Arrays count from 1, and null is false.
---@type fun(file: string): any
read_json = nil

---Joules up to the end of the last task: `total`, and a field for each module class.
---@type fun(): table<string, number>
energy = nil

---Runs a task to its end. Gives its duration in ns, launch cost included.
---@type fun(task: Launch): number
launch = nil

---Starts a task without waiting for it.
---@type fun(task: Launch): Task
submit = nil

---Waits for a task. Gives its duration in ns.
---@type fun(task: Task): number
finish = nil

---Runs until nothing moves, for chips whose modules make their own traffic. Gives the time so far in ns.
---@type fun(): number
simulate = nil

---A statistic so far, such as "l2.read_hits".
---@type fun(name: string): integer
stat = nil

---Adds to the summary's results.
---@type fun(name: string, value: number|string|boolean)
report = nil

---If not ok, the error `check`; the run goes on.
---@type fun(ok: any, message: string): boolean
check = nil
