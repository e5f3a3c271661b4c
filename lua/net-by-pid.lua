-- Bytes that each process sends and receives on sockets
-- Usage: [ROWS]
-- Needs: -e syscall
-- The system calls tell whose the bytes are, which a packet that a softirq handles does not.
local tally = require("kerf.tally")
local count = tally.transfers({ "pid", "comm" }, tally.count(arg[1]))
local batches, unknown = 0, 0

kerf.on_pair("syscall", function(call)
  local name, path = call.name or "", call.path or ""
  if name:find("mmsg") then
    batches = batches + 1
  elseif call.direction and (path:find("^socket") or name:find("^recv") or name:find("^send[tm]")) then
    count(call, call.pid, call.comm)
  elseif call.direction and not call.path then
    unknown = unknown + 1
  end
end)

kerf.on_end(function()
  if batches > 0 then
    kerf.note(batches .. " calls of sendmmsg or recvmmsg are left out: they tell no bytes")
  end
  if unknown > 0 then
    kerf.note(unknown .. " reads and writes are left out: they may be of a pipe or a socket pair")
  end
end)
