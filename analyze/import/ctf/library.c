#ifdef HAVE_BABELTRACE
#include "analyze/import/ctf/library.h"

#include <string.h>

/* Plug-ins from the user's folder or $BABELTRACE_PLUGIN_PATH are not loaded. */
int ctf_load_plugin(const bt_plugin **ret, struct kerf_err *err)
{
	bt_logging_set_global_level(BT_LOGGING_LEVEL_NONE);
	return bt_plugin_find("ctf", BT_FALSE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, ret) ==
			       BT_PLUGIN_FIND_STATUS_OK
		       ? 0
		       : kerf_fail(err, ENOENT, "libbabeltrace2 lacks its plug-in 'ctf'");
}

/* What follows a colon is a list of the library's own addresses and states. */
int ctf_fail(struct kerf_err *err)
{
	const bt_error *error = bt_current_thread_take_error();
	const char *message =
		error && bt_error_get_cause_count(error)
			? bt_error_cause_get_message(bt_error_borrow_cause_by_index(error, 0))
			: "it fails";
	error_describe(err, EBADMSG, "libbabeltrace2 says \"%.*s\"", (int)strcspn(message, ":\n"),
		       message);
	if (error)
		bt_error_release(error);
	return -EBADMSG;
}
#endif
