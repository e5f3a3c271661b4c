-- Who opens a path, as it happens
-- Usage: GLOB [COMMAND...]
-- Needs: -e syscall
-- The command is run for each open, with the user, the pid and the path after its own arguments.
local glob = arg[1] or error("give a path or a glob, as in: watch-file '/etc/*'")
if not glob:find("^[/*]") then glob = "*/" .. glob:gsub("^%./", "") end
local opens = { open = true, openat = true, openat2 = true, creat = true }
local out = kerf.table("time_ns", "user", "pid", "comm", "path", "result")
local unknown = 0

kerf.on_pair("syscall", function(call)
  if not opens[call.name] then return end
  local path = call.path
  if not path then unknown = unknown + 1 end
  -- A path stays relative where the folder that it starts from is unknown.
  if not path or not (kerf.match(glob, path) or glob:find("^%*") and kerf.match(glob, "/" .. path)) then
    return
  end
  local process = kerf.process(call.pid)
  local user = process and process.user and tostring(process.user)
  out:row(call.time_ns, user, call.pid, call.comm, path, call.errno or "ok")
  if arg[2] then
    local command = { table.unpack(arg, 2) }
    kerf.run(table.move({ user or "", call.pid or "", path }, 1, 3, #command + 1, command))
  end
end)

kerf.on_end(function()
  out:print()
  if unknown > 0 then kerf.note(unknown .. " opens have no known path") end
end)
