/*
 * Events from an application. Build with: pkg-config --cflags --libs kerf
 *
 *	KERF("#devices[%p].queue = %d", dev, n);	an assignment
 *	KERF("#devices[%p].io = Start %lu", dev, id);	a constructor with arguments
 *	KERF("begin intr dev=%p", dev);			a plain event, with a field dev
 *	KERF_SCOPE("request id=%d", id);		a span, to the end of the block
 *	KERF_BEGIN("parse"); KERF_END("parse");		the same by hand
 *
 * A format is a string literal with printf's conversions, for at most 16 arguments. Nothing is
 * formatted: the raw arguments go to "kerf record". While nobody records, each macro costs one
 * test and its arguments are not evaluated, so they should have no side effects.
 *
 * All of this keeps errno, and is safe in any thread and in signal handlers. With -DKERF_DISABLE
 * it compiles to nothing and needs no library.
 */
#ifndef KERF_H
#define KERF_H

#ifdef __cplusplus
extern "C" {
#endif

#ifndef KERF_DISABLE

/* One event from text made at run time: a statement if it starts with #. For other languages. */
void kerf_emit(const char *text);

/* Asks a flight recorder ("kerf record --ring") to write what it holds. It does not wait. */
void kerf_snapshot(void);

#define KERF(...) KERF_EVENT_(KERF_SITE_EVENT_, __VA_ARGS__)
#define KERF_BEGIN(...) KERF_EVENT_(KERF_SITE_BEGIN_, __VA_ARGS__)
#define KERF_END(...) KERF_EVENT_(KERF_SITE_END_, __VA_ARGS__)
#define KERF_SCOPE(...) KERF_SCOPE_(KERF_JOIN_(kerf_scope_, __COUNTER__), __VA_ARGS__)

/* What follows serves the macros. Use none of it directly. */

enum {
	KERF_SITE_EVENT_,
	KERF_SITE_BEGIN_,
	KERF_SITE_END_,
	KERF_SITE_SCOPE_,
	KERF_SITE_LEAVE_,
	KERF_SITE_TEXT_
};

struct kerf_site {
	const char *file;
	unsigned line, kind;
	unsigned id, bytes; /* from here on, the library's */
	__extension__ unsigned long long arguments __attribute__((aligned(8)));
};

struct kerf_scope {
	struct kerf_site *leave;
	const char *format;
};

extern int kerf_active;
#if defined(__has_attribute)
#if __has_attribute(noplt)
__attribute__((noplt))
#endif
#endif
void kerf_write(struct kerf_site *site, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void kerf_leave(const struct kerf_scope *scope);

static __inline__ void kerf_scope_end_(const struct kerf_scope *scope)
{
	if (__builtin_expect(!!scope->leave, 0))
		kerf_leave(scope);
}

#define KERF_ACTIVE_() __builtin_expect(__atomic_load_n(&kerf_active, __ATOMIC_RELAXED), 0)
#define KERF_SITE_(name, kind) static struct kerf_site name = { __FILE__, __LINE__, kind, 0, 0, 0 }
#define KERF_FIRST_(first, ...) first
#define KERF_PASTE_(a, b) a##b
#define KERF_JOIN_(a, b) KERF_PASTE_(a, b)

#define KERF_EVENT_(kind, ...)                                   \
	do {                                                     \
		KERF_SITE_(kerf_site_, kind);                    \
		if (KERF_ACTIVE_())                              \
			kerf_write(&kerf_site_, "" __VA_ARGS__); \
	} while (0)

#define KERF_SCOPE_(name, ...)                                                             \
	KERF_SITE_(KERF_JOIN_(name, _begin), KERF_SITE_SCOPE_);                            \
	KERF_SITE_(KERF_JOIN_(name, _leave), KERF_SITE_LEAVE_);                            \
	const struct kerf_scope name __attribute__((cleanup(kerf_scope_end_), unused)) = { \
		KERF_ACTIVE_() ? (kerf_write(&KERF_JOIN_(name, _begin), "" __VA_ARGS__),   \
				  &KERF_JOIN_(name, _leave))                               \
			       : KERF_NULL_,                                               \
		KERF_FIRST_(__VA_ARGS__, 0)                                                \
	}

#if defined(__cplusplus) && __cplusplus >= 201103L
#define KERF_NULL_ nullptr
#else
#define KERF_NULL_ 0
#endif

#else /* KERF_DISABLE: formats are still checked, and arguments still count as used. */

int kerf_unevaluated_(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define KERF(...) ((void)(0 && kerf_unevaluated_("" __VA_ARGS__)))
#define KERF_BEGIN(...) KERF(__VA_ARGS__)
#define KERF_END(...) KERF(__VA_ARGS__)
#define KERF_SCOPE(...) KERF(__VA_ARGS__)
#define kerf_emit(text) KERF("%s", text)
#define kerf_snapshot() ((void)0)

#endif

#ifdef __cplusplus
}
#endif

#endif
