-- The longest sleeps, with the call that slept and who ended it
-- Usage: [ROWS]
-- Needs: -e sched,syscall
local most = require("kerf.tally").count(arg[1]) or 20

---@type table<integer, kerf.Event> the switch at which each thread last left a CPU
local left = {}
---@type table<integer, table[]> each thread's sleeps since its last system call returned
local unexplained = {}
local longest, least_ns = {}, 0

local function trim()
  table.sort(longest, function(a, b) return a.slept_ns > b.slept_ns end)
  for i = #longest, most + 1, -1 do longest[i] = nil end
  least_ns = longest[most] and longest[most].slept_ns or 0
end

local function forget() left, unexplained = {}, {} end
kerf.on_start(forget)
kerf.on_loss(forget)

kerf.on("sched_switch", function(e)
  if e.prev_pid then left[e.prev_pid] = e end
end)

-- A sleep ends where the wait for a CPU begins.
kerf.on_pair("runq where cause == wakeup", function(wait)
  local tid = wait.tid
  local switch = left[tid]
  if not tid or not switch then return end
  left[tid] = nil
  if wait.time_ns - switch.time_ns <= least_ns then return end
  local sleep = {
    time_ns = switch.time_ns, slept_ns = wait.time_ns - switch.time_ns, tid = tid,
    comm = wait.name, state = switch.prev_state_text, waker = wait.waker,
  }
  longest[#longest + 1] = sleep
  unexplained[tid] = unexplained[tid] or {}
  table.insert(unexplained[tid], sleep)
  if #longest > 2 * most then trim() end
end)

kerf.on_pair("syscall", function(call)
  for _, sleep in ipairs(unexplained[call.tid] or {}) do
    if sleep.time_ns >= call.time_ns then sleep.syscall, sleep.path = call.name, call.path end
  end
  unexplained[call.tid or 0] = nil
end)

kerf.on_end(function()
  local out = kerf.table("time_ns", "slept_ns", "tid", "comm", "state", "syscall", "waker", "path")
  trim()
  for _, s in ipairs(longest) do
    out:row(s.time_ns, s.slept_ns, s.tid, s.comm, s.state, s.syscall, s.waker, s.path)
  end
  out:print()
end)
