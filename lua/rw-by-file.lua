-- Reads and writes of each file
-- Usage: [ROWS]
-- Needs: -e syscall
local tally = require("kerf.tally")
local count = tally.transfers({ "path" }, tally.count(arg[1]))

kerf.on_pair("syscall", function(call)
  if call.direction then count(call, call.path) end
end)
