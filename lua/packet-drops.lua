-- Packets that the kernel drops, by reason and place
-- Usage: [ROWS]
-- Needs: -e skb:kfree_skb
-- The program is the one that had the CPU, which for a packet from outside may be any.
local tally = require("kerf.tally")
local rows = tally.new({ "reason", "protocol", { "location", "hex" } }, { "drops", "last_comm" })
local most = tally.count(arg[1])
local protocols = { [0x0800] = "IPv4", [0x0806] = "ARP", [0x86dd] = "IPv6" }

kerf.on("kfree_skb", function(e)
  local protocol = e.protocol
  local row = rows:at(e.reason_text or e.reason and tostring(e.reason),
    protocols[protocol] or protocol and ("0x%04x"):format(protocol), e.location)
  row.drops, row.last_comm = row.drops + 1, e.comm
end)

kerf.on_end(function()
  rows:print(function(row) return row.drops end, most)
end)
