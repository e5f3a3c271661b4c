/*
 * Anyone can send the recorder a descriptor whose last close() takes as long as they like, such as
 * a socket that lingers. So can a connection or a listener that has one waiting in it.
 */
#pragma once

/* Closes it on a thread of its own, and sets it to -1. One that is -1 already stays so. */
void discard_fd(int *fd);
