/* The two ways in which explain prints an explanation of the census's trace. */
#pragma once

#include "analyze/commands/census.h"
#include "analyze/model/explanation.h"

/* One screen of text. */
int explain_print_screen(const struct census *census, const struct explanation *e);

/* Rows of JSON or CSV, each with its section. */
void explain_start_table(struct call *call);
int explain_put_rows(const struct census *census, const struct explanation *e);
