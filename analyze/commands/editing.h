/* What the commands share that write a trace of others. */
#pragma once

#include "analyze/commands/command.h"
#include "analyze/commands/staging.h"
#include "analyze/edit/excerpt.h"

#define OPT_LEVEL (OWN_OPTION + 64)
#define LEVEL_OPTION                                        \
	{                                                   \
		"level", required_argument, NULL, OPT_LEVEL \
	}
#define LEVEL_HELP \
	"  --level N           how hard to compress: from 1, as the recorder does, to 19\n"

/* Starts as { .staging.fd = -1 }. */
struct editing {
	struct staging staging;
	struct edition edition;
};

/* path is NULL where -o is missing. */
int editing_open(struct editing *editing, struct call *call, const char *path);
/* After the edition has been finished. */
int editing_commit(struct editing *editing);
void editing_close(struct editing *editing);

/* Writes what the call's selection keeps of its one trace. The request needs only its options. */
int editing_excerpt(struct editing *editing, struct call *call, struct excerpt_request request);

/*
 * Makes what the flight recorder at a socket holds the call's input. With a time above 0, the
 * selection starts so long before its end.
 */
int editing_fetch(struct call *call, const char *socket_path, int64_t last_ns);
