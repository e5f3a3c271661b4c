/* The series of a plot, and their values in time. */
#pragma once

#include "analyze/commands/questions.h"

/* One question for one group. */
struct curve {
	size_t question;
	uint32_t group;
	size_t place;	   /* among the curves */
	const char *label; /* safe for a terminal */
	bool is_apart;	   /* its values neither hold nor follow from each other */
	double weight;	   /* its largest value */
	double mean, stddev;
	struct lost lost;
	void *data; /* the receiver's */
};

/* A value, which stands for the times from from_ns to to_ns. */
struct stroke {
	struct curve *curve;
	int64_t time_ns, from_ns, to_ns;
	struct kerf_value value;
	bool is_held;	   /* it only tells how long an earlier value stood */
	const void *trail; /* alike for the values of one key */
};

/* Starts as { .call = ... }. */
struct curves {
	struct call *call;
	struct questions questions;
	bool deviation; /* values become their distances from their mean, in standard deviations */
	struct curve *list;
	size_t count, capacity;
	struct slots by_group;

	int (*receive)(void *context, const struct stroke *stroke);
	void *context;
	int result;
};

void curves_free(struct curves *curves);
/* Parses the call's measures, and reads the traces to learn what series they give. It lists
 * none if the table has been begun live. */
int curves_find(struct curves *curves);
/* Hands over every value. Only durations come out of the order of time. */
int curves_trace(struct curves *curves, int (*receive)(void *context, const struct stroke *stroke),
		 void *context);
