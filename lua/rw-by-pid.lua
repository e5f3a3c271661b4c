-- Reads and writes of each process
-- Usage: [ROWS]
-- Needs: -e syscall
local tally = require("kerf.tally")
local count = tally.transfers({ "pid", "comm" }, tally.count(arg[1]))

kerf.on_pair("syscall", function(call)
  if call.direction then count(call, call.pid, call.comm) end
end)
