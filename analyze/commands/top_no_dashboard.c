/* In place of the dashboard, in a build without ncurses. */
#include "analyze/commands/top.h"

int top_show_dashboard(struct top *top)
{
	return kerf_fail(
		&top->call->err, ENOTSUP,
		"-t: this kerf was built without ncurses; install libncurses-dev and build it again");
}
