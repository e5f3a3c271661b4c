---@meta
-- The types of the library kerf, for an editor's language server. Nothing runs this file.

---@alias kerf.Column string | [string, "ns" | "bytes" | "time" | "hex" | "unsigned" | ""]

---@class kerf.Event
---@field time_ns integer
---@field pid integer?
---@field tid integer?
---@field cpu integer?
---@field comm string?
---@field [string] any

---@class kerf.Pair: kerf.Event
---@field end_ns integer
---@field duration_ns integer
---@field name string?
---@field first kerf.Event?
---@field last kerf.Event?

---@class kerf.Loss
---@field time_ns integer
---@field until_ns integer?
---@field pid integer?
---@field tid integer?
---@field source string?
---@field count integer?

---@class kerf.Process
---@field id integer
---@field pid integer
---@field ppid integer?
---@field start_ns integer?
---@field comm string?
---@field filename string?
---@field argv string[]?
---@field uid integer?
---@field user (string | integer)?
---@field cgroup string?

---@class kerf.Stats
---@field add fun(self: kerf.Stats, value: number?)
---@field percentile fun(self: kerf.Stats, percent: number): number?
---@field count integer
---@field sum number
---@field min number?
---@field max number?
---@field mean number?
---@field median number?
---@field stddev number?

---@class kerf.Histogram
---@field add fun(self: kerf.Histogram, value: number?)
---@field bins fun(self: kerf.Histogram): { low: number, high: number, count: integer }[]
---@field print fun(self: kerf.Histogram, title?: string)

---@class kerf.Table
---@field row fun(self: kerf.Table, ...: any)
---@field print fun(self: kerf.Table)

---@class kerf
---@field on fun(types: string | string[], handler: fun(event: kerf.Event))
---@field on_pair fun(pair: string, handler: fun(pair: kerf.Pair))
---@field every fun(period: string | integer, handler: fun(time_ns: integer))
---@field on_start fun(handler: fun(file: string))
---@field on_loss fun(handler: fun(loss: kerf.Loss))
---@field on_end fun(handler: fun())
---@field stop fun()
---@field variable fun(path: string, ...: any): any
---@field variables fun(path?: string, ...: any): table<string, any>
---@field process fun(pid: integer?): kerf.Process?
---@field processes fun(): table<integer, kerf.Process>
---@field fact fun(name: string): any
---@field now fun(): integer
---@field wall fun(time_ns?: integer): string?
---@field stats fun(): kerf.Stats
---@field histogram fun(options?: { step?: number, unit?: "ns" | "bytes" }): kerf.Histogram
---@field table fun(...: kerf.Column): kerf.Table
---@field run fun(command: (string | number)[]): integer
---@field match fun(glob: string, text: string?): boolean
---@field unsigned fun(bits: integer): string
---@field show fun(number: number?, unit?: string): string
---@field note fun(text: string)
---@field format "text" | "json" | "csv"
kerf = {}
