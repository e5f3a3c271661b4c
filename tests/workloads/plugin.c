/* A library that emits, for a program that loads and unloads it. */
#include <kerf.h>

void plugin_run(void);

__attribute__((destructor)) static void stop(void)
{
	KERF("plugin stops");
}

void plugin_run(void)
{
	KERF_SCOPE("plugin");
}
