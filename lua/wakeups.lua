-- Who keeps the CPUs from idling, and who woke them
-- Usage: [ROWS]
-- Needs: -a -e sched
local tally = require("kerf.tally")
local rows, most = tally.new({ "comm", "waker" }, { "wakeups", "busy_ns" }), tally.count(arg[1])

---@type table<integer, { row: table<string, any>, time_ns: integer }> by CPU: who ended its idling
local busy = {}
---@type table<integer, string?> by CPU: the waker of the thread that it is switching to
local wakers = {}

local function forget() busy, wakers = {}, {} end
kerf.on_start(forget)
kerf.on_loss(forget)

-- Of one event, the pair that it ends is handled first.
kerf.on_pair("runq", function(wait)
  wakers[wait.last.cpu or 0] = wait.waker
end)

kerf.on("sched_switch", function(e)
  local cpu = e.cpu or 0
  local stretch = busy[cpu]
  if e.prev_pid == 0 then
    local row = rows:at(e.next_comm, wakers[cpu])
    row.wakeups = row.wakeups + 1
    busy[cpu] = { row = row, time_ns = e.time_ns }
  elseif e.next_pid == 0 and stretch then
    stretch.row.busy_ns = stretch.row.busy_ns + e.time_ns - stretch.time_ns
    busy[cpu] = nil
  end
  wakers[cpu] = nil
end)

kerf.on_end(function()
  rows:print(function(row) return row.wakeups end, most)
end)
