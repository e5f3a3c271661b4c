// The macros in C++: in a template, a lambda, and a scope that an exception leaves.
#include <kerf.h>

template <typename Number> static void fail(Number number)
{
	KERF_SCOPE("failing n=%d", static_cast<int>(number));
	KERF_SCOPE("inner");
	throw number;
}

int main()
{
	try {
		[] { KERF("#in.lambda = %d", 1); }();
		fail(7L);
	} catch (long) {
		KERF("caught");
	}
	return 0;
}
