-- System calls that fail, by program and error
-- Usage: [ROWS]
-- Needs: -e syscall
local tally = require("kerf.tally")
local rows, most = tally.new({ "comm", "syscall", "errno" }, { "count", "last_path" }), tally.count(arg[1])

kerf.on_pair("syscall", function(call)
  if call.errno then
    local row = rows:at(call.comm, call.name, call.errno)
    row.count, row.last_path = row.count + 1, call.path
  end
end)

kerf.on_end(function()
  rows:print(function(row) return row.count end, most)
end)
