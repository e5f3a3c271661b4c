#include "analyze/model/hosts.h"

#include <stdio.h>
#include <stdlib.h>

#include "format/cleanup.h"

#define MOST_LISTED 8

uint32_t hosts_count(const struct kerf_reader *reader)
{
	const struct kerf_value *names = kerf_reader_fact(reader, HOSTS_FACT);
	return names && names->kind == KERF_ARRAY ? MIN(names->size, MAX_HOSTS) : 0;
}

struct kerf_value hosts_name(const struct kerf_reader *reader, int host)
{
	if (!hosts_count(reader))
		return *(kerf_reader_fact(reader, "host") ?: &VALUE_ABSENT);
	return (uint32_t)host < hosts_count(reader)
		       ? kerf_reader_fact(reader, HOSTS_FACT)->items[host]
		       : VALUE_ABSENT;
}

int hosts_find(const struct kerf_reader *reader, const char *word, struct kerf_err *err)
{
	AUTO(buffer_free) struct buffer list = { 0 };
	int count = (int)MAX(hosts_count(reader), 1), found = -1, named = 0;
	for (int host = 0; host < count; host++) {
		struct kerf_value name = hosts_name(reader, host);
		if (value_is_text(&name, word) && !named++)
			found = host;
		name = name.kind == KERF_STRING ? name : value_string("without a name");
		if (host < MOST_LISTED)
			buffer_printf(&list, "%s%.*s", host ? ", " : "", (int)MIN(name.size, 80),
				      name.text);
		if (host < MOST_LISTED && count > 1)
			buffer_printf(&list, " (%d)", host + 1);
	}
	long number = word[strspn(word, "0123456789")] ? 0 : strtol(word, NULL, 10);
	if (named == 1 || (!named && count > 1 && number >= 1 && number <= count))
		return named ? found : (int)number - 1;
	return kerf_fail(err, named ? EINVAL : ENOENT, "%s %s%s%s",
			 count > 1 ? "has the hosts" : "is of the host", buffer_string(&list),
			 count > MOST_LISTED ? " and more" : "",
			 named ? "; of those with one name, give the number" : "");
}

int host_of_type(const struct kerf_type *type)
{
	const char *number = type_attribute(type, HOST_ATTRIBUTE);
	return number ? (int)MIN(strtoul(number, NULL, 10), MAX_HOSTS) : -1;
}

struct short_text host_prefix(int host)
{
	struct short_text prefix;
	snprintf(prefix.text, sizeof(prefix.text), "@%d:", host);
	return prefix;
}

const char *host_of_fact(const char *name, int *ret_host)
{
	size_t digits = *name == '@' ? strspn(name + 1, "0123456789") : 0;
	if (!digits || digits > 3 || name[1 + digits] != ':')
		return NULL;
	*ret_host = (int)strtol(name + 1, NULL, 10);
	return name + digits + 2;
}
