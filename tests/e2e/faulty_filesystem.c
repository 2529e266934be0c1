// Preloaded into stint, this gives a local disk the faults of a shared one. $FAULT picks one:
//   locks   every file lock fails, as on Lustre mounted with `noflock`
//   late    a file named *.late is absent to a process until that process lists a folder named `late`
//   full    writes below .stint/ fail while $TEST_FOLDER/full exists
//   stale   the second read of snapshot.db fails, as on NFS when another host has replaced the file
//   cgroup  /proc/self/cgroup and /sys/fs/cgroup are read from $TEST_FOLDER, where a test can count a kill
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(name)*)dlsym(RTLD_NEXT, #name))

static bool listed = false;

static bool fault_is(const char* name) { return strcmp(getenv("FAULT") ?: "", name) == 0; }

static int fail(int code) {
  errno = code;
  return -1;
}

static bool ends_with(const char* text, const char* end) {
  return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static const char* path_of(int descriptor, char path[PATH_MAX]) {
  char link[32];
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  const ssize_t length = readlink(link, path, PATH_MAX - 1);
  path[length < 0 ? 0 : length] = '\0';
  return path;
}

static bool is_hidden(const char* path) { return fault_is("late") && !listed && ends_with(path, ".late"); }

static DIR* noticed(DIR* folder) {
  char path[PATH_MAX];
  if (folder && ends_with(path_of(dirfd(folder), path), "/late")) listed = true;
  return folder;
}

static bool is_full(int descriptor) {
  if (!fault_is("full")) return false;
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/full", getenv("TEST_FOLDER"));
  return access(path, F_OK) == 0 && strstr(path_of(descriptor, path), "/.stint/");
}

int flock(int descriptor, int operation) {
  return fault_is("locks") ? fail(ENOSYS) : REAL(flock)(descriptor, operation);
}

int fcntl(int descriptor, int command, ...) {
  va_list rest;
  va_start(rest, command);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  const bool locks =
      command == F_SETLK || command == F_SETLKW || command == F_OFD_SETLK || command == F_OFD_SETLKW;
  return locks && fault_is("locks") ? fail(ENOLCK) : REAL(fcntl)(descriptor, command, argument);
}
int fcntl64(int descriptor, int command, ...) __attribute__((alias("fcntl")));

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = (flags & O_CREAT) ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  if (!fault_is("cgroup") || !strstr(path, "/cgroup")) return REAL(open)(path, flags, mode);
  char moved[PATH_MAX];
  snprintf(moved, sizeof moved, "%s/%s", getenv("TEST_FOLDER"), strrchr(path, '/') + 1);
  return REAL(open)(moved, flags, mode);
}

int stat(const char* path, struct stat* out) {
  return is_hidden(path) ? fail(ENOENT) : REAL(stat)(path, out);
}
int lstat(const char* path, struct stat* out) {
  return is_hidden(path) ? fail(ENOENT) : REAL(lstat)(path, out);
}
DIR* opendir(const char* path) { return noticed(REAL(opendir)(path)); }
DIR* fdopendir(int descriptor) { return noticed(REAL(fdopendir)(descriptor)); }

ssize_t pread(int descriptor, void* data, size_t size, off_t offset) {
  static int reads = 0;
  char path[PATH_MAX];
  if (!fault_is("stale") || !ends_with(path_of(descriptor, path), "/snapshot.db") || ++reads != 2)
    return REAL(pread)(descriptor, data, size, offset);
  fputs("made a read stale\n", stderr);
  return fail(ESTALE);
}
ssize_t pread64(int descriptor, void* data, size_t size, off64_t offset) __attribute__((alias("pread")));

ssize_t write(int descriptor, const void* data, size_t size) {
  return is_full(descriptor) ? fail(ENOSPC) : REAL(write)(descriptor, data, size);
}
ssize_t pwrite64(int descriptor, const void* data, size_t size, off64_t offset) {
  return is_full(descriptor) ? fail(ENOSPC) : REAL(pwrite64)(descriptor, data, size, offset);
}
