-- Figures for each key, printed with the largest first.

---@class kerf.Tally
---@field private columns kerf.Column[]
---@field private key_count integer
---@field private root table
---@field private rows table<string, any>[]
local Tally = {}
Tally.__index = Tally

local UNKNOWN = {}

---@param column kerf.Column
---@return string
local function name_of(column)
  return type(column) == "table" and column[1] or column --[[@as string]]
end

---The row of these keys, whose figures start at 0. A key may be nil.
---@param ... any
---@return table<string, any>
function Tally:at(...)
  local node = self.root
  for i = 1, self.key_count do
    local key = select(i, ...)
    if key == nil then key = UNKNOWN end
    node[key] = node[key] or {}
    node = node[key]
  end
  if not node[self] then
    for i, column in ipairs(self.columns) do
      if i > self.key_count then node[name_of(column)] = 0 else node[name_of(column)] = select(i, ...) end
    end
    self.rows[#self.rows + 1] = node
    node[self] = #self.rows
  end
  return node
end

---Rows of one weight stay in the order of their first use.
---@param weigh fun(row: table<string, any>): number
---@param most? integer
function Tally:print(weigh, most)
  table.sort(self.rows, function(a, b)
    local one, other = weigh(a), weigh(b)
    return one > other or (one == other and a[self] < b[self])
  end)
  local out = kerf.table(table.unpack(self.columns))
  for n = 1, math.min(most or #self.rows, #self.rows) do
    local cells = {}
    for i, column in ipairs(self.columns) do cells[i] = self.rows[n][name_of(column)] end
    out:row(table.unpack(cells, 1, #self.columns))
  end
  out:print()
  if most and most < #self.rows then kerf.note(#self.rows - most .. " more rows are left out") end
end

local tally = {}

---@param keys kerf.Column[]
---@param figures kerf.Column[]
---@return kerf.Tally
function tally.new(keys, figures)
  local columns = table.move(figures, 1, #figures, #keys + 1, { table.unpack(keys) })
  return setmetatable({ columns = columns, key_count = #keys, root = {}, rows = {} }, Tally)
end

---How many rows a script's argument asks for.
---@param word? string
---@return integer?
function tally.count(word)
  local count = word and word:match("^%d+$") and math.tointeger(tonumber(word))
  if word and not count then error(("'%s' is no number of rows"):format(word), 2) end
  return count or nil
end

---A tally of reads and writes, which is printed at the end.
---@param keys kerf.Column[]
---@param most? integer
---@return fun(call: kerf.Pair, ...: any) # counts a system call under these keys
function tally.transfers(keys, most)
  local rows = tally.new(keys, { "reads", "read_bytes", "writes", "write_bytes", "failed" })
  kerf.on_end(function()
    rows:print(function(row) return row.read_bytes + row.write_bytes end, most)
  end)
  return function(call, ...)
    local row, way = rows:at(...), call.direction
    if call.bytes then
      row[way .. "s"] = row[way .. "s"] + 1
      row[way .. "_bytes"] = row[way .. "_bytes"] + call.bytes
    else
      row.failed = row.failed + 1
    end
  end
end

return tally
