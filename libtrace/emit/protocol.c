#include "libtrace/emit/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

union ancillary {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

ssize_t kerf_message_send(int socket, const void *message, size_t len, int fd)
{
	union ancillary control = { .bytes = { 0 } };
	control.header.cmsg_len = CMSG_LEN(sizeof(fd));
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(control.bytes + CMSG_LEN(0), &fd, sizeof(fd));

	struct iovec data = { .iov_base = (void *)message, .iov_len = len };
	struct msghdr header = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = fd < 0 ? NULL : &control,
		.msg_controllen = fd < 0 ? 0 : sizeof(control),
	};
	return TEMP_FAILURE_RETRY(sendmsg(socket, &header, MSG_NOSIGNAL));
}

ssize_t kerf_message_receive(int socket, void *message, size_t len, int flags, int *ret_fd)
{
	union ancillary control = { .bytes = { 0 } };
	struct iovec data = { .iov_base = message, .iov_len = len };
	struct msghdr header = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = CMSG_LEN(sizeof(int)), /* the kernel closes any others */
	};
	ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &header, flags | MSG_CMSG_CLOEXEC));

	*ret_fd = -1;
	if (got >= 0 && control.header.cmsg_type == SCM_RIGHTS &&
	    control.header.cmsg_len == CMSG_LEN(sizeof(int)))
		memcpy(ret_fd, control.bytes + CMSG_LEN(0), sizeof(int));
	return got;
}

int kerf_sealed_memory(const char *name, size_t bytes)
{
	/* Growing a memfd past this limit would raise SIGXFSZ. */
	struct rlimit limit;
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < bytes) {
		errno = EFBIG;
		return -1;
	}

	int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0 || (ftruncate(fd, (off_t)bytes) == 0 &&
		       fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0))
		return fd;
	close(fd);
	return -1;
}
