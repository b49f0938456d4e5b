---@meta
-- The calls of a netlist; see docs/netlists.md.

---A number, a boolean, a text with a unit such as "15cy" or "8KiB", or any of them with its origin.
---@alias Value number|boolean|string|Marked
---@alias Params table<string, Value>

---@class Marked
---@field value any the plain value

---@class Clock
---@field hz integer

---@class Port
---@field [integer] Port an element of an array, from 0

---`npuwave describe CLASS` lists its ports.
---@class Instance
---@field [string] Port

---@class Scope
---@field add fun(self: Scope, class: string, name: string, params?: Params, clock?: Clock|string): Instance
---@field scope fun(self: Scope, name: string, clock?: Clock|string): Scope

---A value that `--set name=...` replaces. The default gives its type; a size such as "8KiB" gives bytes.
---@type fun(name: string, default: Value, help?: string, range?: { min?: number|string, max?: number|string }): any
param = nil

---A clock domain.
---@type fun(name: string, frequency: Value): Clock
clock = nil

---A level of the hierarchy. Its clock is the default of all inside it.
---@type fun(name: string, clock?: Clock|string): Scope
scope = nil

---An instance outside any scope.
---@type fun(class: string, path: string, params: Params?, clock: Clock|string): Instance
add = nil

---@class LinkOptions
---@field latency? Value in cycles of the sender's clock; 1 by default
---@field depth? Value in messages; 4 by default

---A link from an output to an input.
---@type fun(from: Port|string, to: Port|string, options?: LinkOptions)
connect = nil

---Splices a module into the link that leaves `from`.
---@type fun(from: Port|string, input: Port|string, output: Port|string)
insert = nil

---A value from a public source.
---@type fun(value: Value, source: string): Marked
published = nil

---A value that was chosen to match a measurement.
---@type fun(value: Value, to_what: string): Marked
fitted = nil

---A guess. An unmarked value counts as one too.
---@type fun(value: Value, why?: string): Marked
assumed = nil

---How `npuwave netlist --flat` writes a value that came from `--set`.
---@type fun(value: Value): Marked
overridden = nil

---Replaces a value as `--set` would, and keeps its origin.
---@type fun(name: string, value: Value)
set = nil
