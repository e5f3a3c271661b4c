/* The terminal as a grid of characters, through ncurses. There is one. */
#pragma once

#include "format/buffer.h"

#define INK_COLOURS 6

enum ink {
	/* From 0: the colours that tell processes apart. */
	INK_OTHERS = INK_COLOURS,
	INK_REST,
	INK_USER,
	INK_SYSTEM,
	INK_WAIT,
	INK_FAINT,
	INK_PLAIN,
	INK_BOLD,
	INK_BAR,
	INK_CHOSEN,
	INK_ALERT,
	INKS
};

/* Keys that are no byte. */
enum {
	PRESSED_NOTHING = -1,
	PRESSED_LEFT = 256,
	PRESSED_RIGHT,
	PRESSED_UP,
	PRESSED_DOWN,
	PRESSED_PAGE_UP,
	PRESSED_PAGE_DOWN,
	PRESSED_HOME,
	PRESSED_END,
	PRESSED_ERASE,
	PRESSED_OTHER, /* a resize too */
};

/* Gives a descriptor to poll for keys. They come from the terminal even if standard input is a
 * trace. */
int screen_open(struct kerf_err *err);
/* Restores the terminal, if it was opened. */
void screen_close(void);

/* It does not wait. */
int screen_key(void);

void screen_begin(int *ret_rows, int *ret_columns);
void screen_end(void);

/* Draws what fits of text that is safe for a terminal, and gives the column after it. */
PRINTF(4, 5) int screen_print(int y, int x, enum ink ink, const char *format, ...);
/* Draws a character from x to the right edge. */
void screen_fill(int y, int x, enum ink ink, const char *character);
/* A cell whose lower eighths have one ink, and the rest another, which may be INK_PLAIN. */
void screen_block(int y, int x, int eighths, enum ink lower, enum ink upper);
/* What stands for an ink in a legend. Gives the column after it and a space. */
int screen_swatch(int y, int x, enum ink ink);
