#include "analyze/view/screen.h"

#include <curses.h>
#include <stdarg.h>

#include "analyze/view/terminal.h"
#include "format/cleanup.h"

#define ESCAPE_DELAY_MS 50
#define DEFAULT_COLOUR (-1)

/* The first six are near Okabe and Ito's, which the colour-blind can tell apart. */
static const struct {
	short of_256, of_8;
	attr_t attributes;
	const char *sign; /* in a chart without colour */
} inks[INKS] = {
	{ 214, COLOR_YELLOW, 0, "#" },
	{ 75, COLOR_CYAN, 0, "*" },
	{ 36, COLOR_GREEN, 0, "o" },
	{ 175, COLOR_MAGENTA, 0, "+" },
	{ 185, COLOR_BLUE, 0, "x" },
	{ 166, COLOR_RED, 0, "%" },
	[INK_OTHERS] = { 247, COLOR_WHITE, 0, "=" },
	[INK_REST] = { 238, COLOR_WHITE, 0, ":" },
	[INK_USER] = { 68, COLOR_BLUE, 0, "u" },
	[INK_SYSTEM] = { 167, COLOR_RED, 0, "s" },
	[INK_WAIT] = { 240, COLOR_WHITE, 0, "w" },
	[INK_FAINT] = { 244, DEFAULT_COLOUR, 0, " " },
	[INK_PLAIN] = { DEFAULT_COLOUR, DEFAULT_COLOUR, 0, " " },
	[INK_BOLD] = { DEFAULT_COLOUR, DEFAULT_COLOUR, A_BOLD, " " },
	[INK_BAR] = { DEFAULT_COLOUR, DEFAULT_COLOUR, A_REVERSE, " " },
	[INK_CHOSEN] = { 75, COLOR_CYAN, A_REVERSE | A_BOLD, " " },
	[INK_ALERT] = { 203, COLOR_RED, A_BOLD, " " },
};

static SCREEN *screen;
static FILE *keyboard;
static bool has_colour;

int screen_open(struct kerf_err *err)
{
	const char *term = getenv("TERM") ?: "";
	if (!(keyboard = fopen("/dev/tty", "re")))
		return kerf_fail(err, errno, "-t cannot read keys from /dev/tty: %m");
	if (!(screen = newterm(NULL, stdout, keyboard)) || !tigetstr("cup")) {
		screen_close();
		return kerf_fail(err, ENOTSUP,
				 "-t cannot draw on a terminal of the type TERM=%.40s", term);
	}
	has_colour = terminal_has_colour() && has_colors() && start_color() == OK &&
		     use_default_colors() == OK;
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	return fileno(keyboard);
}

void screen_close(void)
{
	if (screen) {
		endwin();
		delscreen(TAKE_PTR(screen));
	}
	if (keyboard)
		fclose(TAKE_PTR(keyboard));
}

int screen_key(void)
{
	static const int keys[] = { KEY_LEFT,  KEY_RIGHT, KEY_UP,  KEY_DOWN,	 KEY_PPAGE,
				    KEY_NPAGE, KEY_HOME,  KEY_END, KEY_BACKSPACE };
	int key = getch();
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (key == keys[i])
			return PRESSED_LEFT + (int)i;
	if (key == '\b' || key == '\177')
		return PRESSED_ERASE;
	return key == ERR ? PRESSED_NOTHING : key > UINT8_MAX ? PRESSED_OTHER : key;
}

void screen_begin(int *ret_rows, int *ret_columns)
{
	erase();
	getmaxyx(stdscr, *ret_rows, *ret_columns);
}

void screen_end(void)
{
	refresh();
}

static int colour_of(enum ink ink)
{
	return COLORS >= 256 ? inks[ink].of_256 : inks[ink].of_8;
}

static int put(int y, int x, enum ink ink, enum ink behind, const char *text)
{
	if (y < 0 || y >= LINES || x < 0 || x >= COLS)
		return x;
	size_t len = terminal_fit(text, strlen(text), (size_t)(COLS - x));
	int pair = has_colour ? alloc_pair(colour_of(ink), colour_of(behind)) : 0;
	wattr_set(stdscr, inks[ink].attributes, (short)MAX(pair, 0), NULL);
	mvaddnstr(y, x, text, (int)len);
	return x + (int)terminal_width(text, len);
}

int screen_print(int y, int x, enum ink ink, const char *format, ...)
{
	char text[2048];
	va_list args;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	return put(y, x, ink, INK_PLAIN, text);
}

void screen_fill(int y, int x, enum ink ink, const char *character)
{
	for (; x < COLS; x++)
		put(y, x, ink, INK_PLAIN, character);
}

void screen_block(int y, int x, int eighths, enum ink lower, enum ink upper)
{
	static const char *const blocks[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	if (has_colour)
		put(y, x, lower, upper, blocks[eighths]);
	else if (eighths)
		put(y, x, INK_PLAIN, INK_PLAIN,
		    eighths >= 4	 ? inks[lower].sign
		    : upper == INK_PLAIN ? "."
					 : inks[upper].sign);
}

int screen_swatch(int y, int x, enum ink ink)
{
	return put(y, x, ink, INK_PLAIN, has_colour ? "■" : inks[ink].sign) + 1;
}
