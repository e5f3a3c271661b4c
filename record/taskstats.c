#include "record/taskstats.h"

#include <linux/genetlink.h>
#include <linux/taskstats.h>
#include <sys/socket.h>

#include "format/cleanup.h"

/* Where the fields are. Version 15 alone has two more words behind each kind of delay. */
enum {
	RUNQ_AT = 24,
	IOWAIT_AT = 40,
	SWAP_AT = 56,
	VOLUNTARY_AT = 272,
	INVOLUNTARY_AT = 280,
	MOVED_VERSION = 15,
	MOVED_BY = 16,
};

struct message {
	struct nlmsghdr header;
	struct genlmsghdr generic;
	char attributes[2048];
};

/* Bytes that hold attributes, or one's value. */
struct span {
	const char *data; /* NULL for none */
	size_t len;
};

static int64_t word_at(const char *reply, size_t len, size_t at)
{
	int64_t word = -1;
	if (at + sizeof(word) <= len)
		memcpy(&word, reply + at, sizeof(word));
	return MAX(word, -1);
}

struct thread_usage taskstats_parse(const void *reply, size_t len)
{
	struct thread_usage usage = USAGE_UNKNOWN;
	uint16_t version = 0;
	if (len >= sizeof(version))
		memcpy(&version, reply, sizeof(version));
	size_t step = version == MOVED_VERSION ? MOVED_BY : 0;
	usage.runq_ns = word_at(reply, len, RUNQ_AT);
	usage.iowait_ns = word_at(reply, len, IOWAIT_AT + step);
	usage.swap_ns = word_at(reply, len, SWAP_AT + 2 * step);
	usage.voluntary_switches = word_at(reply, len, VOLUNTARY_AT + 3 * step);
	usage.involuntary_switches = word_at(reply, len, INVOLUNTARY_AT + 3 * step);
	return usage;
}

static struct span find_attribute(struct span list, uint16_t type)
{
	for (size_t at = 0; at + NLA_HDRLEN <= list.len;) {
		struct nlattr attribute;
		memcpy(&attribute, list.data + at, sizeof(attribute));
		if (attribute.nla_len < NLA_HDRLEN || at + attribute.nla_len > list.len)
			break;
		if ((attribute.nla_type & NLA_TYPE_MASK) == type)
			return (struct span){ list.data + at + NLA_HDRLEN,
					      attribute.nla_len - NLA_HDRLEN };
		at += NLA_ALIGN(attribute.nla_len);
	}
	return (struct span){ 0 };
}

/* Sends a command with one attribute, and gives the reply's, which lie in the message. */
static struct span exchange(int fd, struct message *m, uint16_t family, uint8_t command,
			    uint16_t type, struct span value)
{
	const size_t head = offsetof(struct message, attributes);
	struct nlattr attribute = { (uint16_t)(NLA_HDRLEN + value.len), type };
	m->header = (struct nlmsghdr){ .nlmsg_len = (uint32_t)(head + attribute.nla_len),
				       .nlmsg_type = family,
				       .nlmsg_flags = NLM_F_REQUEST };
	m->generic = (struct genlmsghdr){ .cmd = command, .version = 1 };
	memcpy(mempcpy(m->attributes, &attribute, NLA_HDRLEN), value.data, value.len);

	/* The kernel has answered by the time that the request is sent. */
	ssize_t got = fd < 0 || send(fd, m, m->header.nlmsg_len, 0) < 0
			      ? -1
			      : recv(fd, m, sizeof(*m), MSG_DONTWAIT);
	if (got < (ssize_t)head || m->header.nlmsg_type != family)
		return (struct span){ 0 };
	return (struct span){ m->attributes, (size_t)got - head };
}

struct thread_usage taskstats_ask(const struct taskstats_link *t, pid_t id, bool is_thread)
{
	struct message m;
	struct span reply = exchange(t->fd, &m, t->family, TASKSTATS_CMD_GET,
				     is_thread ? TASKSTATS_CMD_ATTR_PID : TASKSTATS_CMD_ATTR_TGID,
				     (struct span){ (const char *)&id, sizeof(id) });
	reply = find_attribute(reply,
			       is_thread ? TASKSTATS_TYPE_AGGR_PID : TASKSTATS_TYPE_AGGR_TGID);
	reply = find_attribute(reply, TASKSTATS_TYPE_STATS);
	return reply.data ? taskstats_parse(reply.data, reply.len) : USAGE_UNKNOWN;
}

void taskstats_open(struct taskstats_link *t)
{
	struct message m;
	t->fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC);
	struct span id = find_attribute(
		exchange(t->fd, &m, GENL_ID_CTRL, CTRL_CMD_GETFAMILY, CTRL_ATTR_FAMILY_NAME,
			 (struct span){ TASKSTATS_GENL_NAME, sizeof(TASKSTATS_GENL_NAME) }),
		CTRL_ATTR_FAMILY_ID);
	if (id.len == sizeof(t->family))
		memcpy(&t->family, id.data, id.len);
	if (id.len != sizeof(t->family) || taskstats_ask(t, getpid(), false).runq_ns < 0)
		taskstats_close(t);
}

void taskstats_close(struct taskstats_link *t)
{
	cleanup_close(&t->fd);
	t->fd = -1;
}
