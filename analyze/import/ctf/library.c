#ifdef HAVE_BABELTRACE
#include "analyze/import/ctf/library.h"

#include <stdbool.h>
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

const bt_component_source *ctf_add_source(bt_graph *graph, const bt_component_class_source *class,
					  const char *name, const bt_value *folders)
{
	const bt_component_source *source = NULL;
	bt_value *settings = bt_value_map_create();
	bool is_added = settings && bt_value_array_get_length(folders) &&
			!bt_value_map_insert_entry(settings, "inputs", (bt_value *)folders) &&
			!bt_graph_add_source_component(graph, class, name, settings,
						       BT_LOGGING_LEVEL_NONE, &source);
	bt_value_put_ref(settings);
	return is_added ? source : NULL;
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
